import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { identify, isAlive } from '../../src/system/processes.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const PLAN = '- [ ] stuck: Never ends\n  HANG';
const JOIN = ['swarm', 'join', 't', '--as', 'docs'];

test('a join that was killed, in its set-up or later, can be run again, once, but never over files or a worker that had a task', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const setup = 'if [ -f "$HOME/slow" ]; then echo $$ > "$HOME/slow"; exec sleep 300; fi';
  await lab.swarm(PLAN, '--agents', '1', '--no-leader', '--setup-cmd', setup);
  await lab.reaches('t-agent-1', 'working');
  const worktree = (name: string) => join(lab.home.dir, 'swarm/t/worktrees', name);
  const slow = lab.write(join(lab.env.HOME, 'slow'), '');
  const first = spawn(process.execPath, [ENTRY, ...JOIN], { env: lab.env, stdio: 'ignore' });
  await eventually(() => expect(readFileSync(slow, 'utf8')).toMatch(/^\d+\n$/));
  const leftRunning = identify(Number(readFileSync(slow, 'utf8')));
  first.kill('SIGKILL');
  await once(first, 'exit');
  rmSync(slow);

  const mine = lab.write(join(worktree('docs'), 'mine'), 'work');
  expect(await lab.run(...JOIN)).toMatchObject({ status: 3, stderr: expect.stringContaining('changes to: mine') });
  expect([readFileSync(mine, 'utf8'), isAlive(leftRunning)]).toEqual(['work', true]);
  rmSync(mine);
  expect(await lab.json(...JOIN)).toMatchObject({ agent: 't-docs', cwd: worktree('docs') });
  expect(isAlive(leftRunning)).toBe(false);

  // The entry is written last, so this is the store that a kill during the wait for the program leaves.
  await lab.db.deleteFrom('journal').where('event', '=', 'joined').execute();
  expect(await lab.json(...JOIN)).toMatchObject({ agent: 't-docs' });
  await lab.journalled('joined', 't-docs');
  expect([(await lab.run(...JOIN)).status, (await getAgent(lab.db, 't-docs')).generation]).toEqual([3, 1]);

  await lab.ok('stop', 't-agent-1');
  await lab.ok('rm', 't-agent-1');
  const over = await lab.run('swarm', 'join', 't', '--as', 'agent-1');
  expect([over.status, existsSync(worktree('agent-1'))]).toEqual([3, true]);
});
