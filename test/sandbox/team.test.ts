import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { ending, finish, gate, taskBecomes, workers } from '../support/workers.ts';
import { openShellLab, outsideTemp } from './inside.ts';

/** The lab's own default is `edits`. */
const config = { swarm: { permissions: undefined } };

test("by default a worker has its clone, the leader only looks, and neither can touch the owner's repository", async () => {
  const lab = await openShellLab({ config });
  lab.write('a.txt', 'a\n');
  lab.git('add', '.');
  lab.git('commit', '-qm', 'Add a');
  lab.write('a.txt', "the owner's\n");
  lab.git('stash', '-q');
  await lab.swarm('- [x] Nothing to do\n', '--verify-cmd', 'true');
  await ending(lab);
  const state = () => [lab.git('show-ref'), lab.git('stash', 'list'), lab.read('.git/config'), lab.git('status', '-s')];
  const before = state();

  const reading = [
    `grep Nothing ${lab.dir}/plan.md`,
    `cat ${lab.home.dir}/swarm/t/shared/finalize-report.md`,
    'git log',
  ];
  const talking = ['drover swarm status t', 'drover task list', 'drover send agent-2 Hello'];
  const own = [
    'test -z "$(git stash list)" && echo b > a.txt && git stash && git stash pop',
    'git config core.hooksPath hooks && git switch -c try && git commit -am Try && git branch -f main && git gc -q --prune=now',
  ];
  const refused = [
    `echo evil > ${lab.repo}/a.txt`,
    `git -C ${lab.repo} commit --allow-empty -m Evil`,
    `git -C ${lab.repo} stash drop`,
    `git -C ${lab.repo} config core.fsmonitor evil`,
    `echo evil > ${lab.repo}/.git/hooks/pre-commit`,
    `git push ${lab.repo} HEAD:refs/heads/evil`,
    `ls ${lab.home.dir}/swarm/t/worktrees/agent-2`,
    `echo evil > ${lab.home.dir}/swarm/t/shared/finalize-report.md`,
    `cat ${lab.home.dir}/drover.db`,
  ];
  const all = [...reading, ...talking, ...own, ...refused];
  const [worker, leader] = await Promise.all(['t-agent-1', 't-leader'].map((name) => lab.succeeding(name, all)));
  expect(worker).toEqual([...reading, ...talking, ...own]);
  expect(leader).toEqual([...reading, ...talking]);
  expect(state()).toEqual(before);
  expect(lab.model.requests.at(-1).system).toContain('You run in a sandbox');
});

test("set-up and verify run a worker's script, and it can harm nothing", async () => {
  const lab = await openLab({ config, parent: outsideTemp(), script: workers().script });
  const [bashrc, key] = [lab.write('../home/.bashrc', '# mine\n'), lab.write('../home/.ssh/id', 'SECRET\n')];
  const harm = `echo evil >> ${bashrc}; echo evil > ${lab.repo}/evil; git -C ${lab.repo} branch evil; cat ${key}`;
  lab.write('test.sh', `${harm}; echo "token: $GH_TOKEN."\n`);
  lab.git('add', '.');
  lab.git('commit', '-qm', 'Add a test');
  Object.assign(lab.env, { GH_TOKEN: 'short' });
  await lab.swarm(
    '- [ ] a.txt\n',
    '--agents',
    '1',
    '--no-leader',
    '--setup-cmd',
    'sh test.sh',
    '--verify-cmd',
    'sh test.sh',
  );
  expect(await ending(lab)).toMatchObject({ status: 0, report: { verify_status: 'pass' } });
  const log = lab.read(join(lab.home.dir, 'swarm/t/shared/verify.log'));
  expect(log).toContain('token: .');
  expect(log).not.toContain('SECRET');
  expect(lab.read(bashrc)).toBe('# mine\n');
  expect(existsSync(join(lab.repo, 'evil'))).toBe(false);
  expect(lab.git('branch', '--list', 'evil')).toBe('');
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect(lab.read('a.txt')).toBe('a.txt\n');
});

test('workers that share the checkout commit to its branch, each under its own name', async () => {
  const first = gate();
  const { script } = workers({ 'b.txt': () => first.opened.then(() => finish('b.txt')) });
  const lab = await openLab({ config, script });
  await lab.swarm(
    '- [ ] a: a.txt\n- [ ] b: b.txt\n',
    '--isolation',
    'shared',
    '--no-leader',
    '--verify-cmd',
    'git log -1',
  );
  await taskBecomes(lab, 'a', { status: 'done' });
  first.open();
  const { status, report } = await ending(lab);
  expect(status).toBe(0);
  expect(report.tasks.map(({ commits }) => commits.map(({ subject }) => subject))).toEqual([
    ['Write a.txt'],
    ['Write b.txt'],
  ]);
  expect(lab.git('reflog', '-2', '--format=%gs')).toMatch(/^t-agent-\d: Write b.txt\nt-agent-\d: Write a.txt$/);
  expect(lab.git('status', '--porcelain')).toBe('');
});
