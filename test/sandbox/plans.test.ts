import { expect, test } from 'vitest';
import { listTasks } from '../../src/store/tasks.ts';
import { ending } from '../support/workers.ts';
import { openShellLab } from './inside.ts';

test("a member reads the plan's folder, and gives a description from only those files that it can read", async () => {
  const lab = await openShellLab({ config: { swarm: { permissions: undefined } } });
  const file = lab.write('../backlog/tasks/task-1 - Old.md', '---\nid: task-1\ntitle: Old\nstatus: Done\n---\n');
  const hidden = lab.write('../home/.ssh/id', 'SECRET\n');
  const flags = '--name t --agents 1 --provider scripted --isolation worktree --verify-cmd true';
  await lab.ok('swarm', 'create', '--plan', `${lab.dir}/backlog`, ...flags.split(' '));
  await ending(lab);
  const add = 'drover task add x --after task-1';
  const allowed = [
    `grep Old '${file}'`,
    `cd /tmp && printf '\\357\\273\\277One\\r\\ntwo' > d.md && ${add} --description-file d.md`,
    `echo Three | ${add} --description -`,
    `echo Four | ${add} --description-file=-`,
  ];
  const refused = [
    `${add} --description-file ${hidden}`,
    `${add} --description-file /tmp/d.md --description-file ${hidden}`,
  ];
  expect(await lab.succeeding('t-leader', [...allowed, ...refused])).toEqual(allowed);
  expect((await listTasks(lab.db, 't')).map(({ description }) => description)).toEqual([
    '',
    'One\ntwo',
    'Three',
    'Four',
  ]);
});
