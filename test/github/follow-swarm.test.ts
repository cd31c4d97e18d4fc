import { expect, test } from 'vitest';
import { listTasks } from '../../src/store/tasks.ts';
import { commitSteps, workerScript } from '../../src/testkit/model/worker.ts';
import { openGitHub } from '../support/github/index.ts';
import { servePulls } from '../support/github/pulls.ts';
import { eventually, openLab } from '../support/lab.ts';

test('a swarm sees its pull request through a check, a review and kills of the watchdog, and stops at the merge', async () => {
  const script = workerScript((task) => commitSteps(`Do ${task}`, { [task]: 'done\n' }));
  const lab = await openLab({ script, timings: { prPoll: '1s' } });
  const github = await openGitHub(lab);
  const { pulls, check, say, headOf, overreach } = servePulls(lab, github);
  const flags = ['--agents', '1', '--no-leader', '--verify-cmd', 'true', '--follow-pr'];
  expect(await lab.swarm('- [ ] a: Write a\n', ...flags)).toContain('pushes it to the branch t-result');
  expect(await lab.ok('swarm', 'wait', 't', '--timeout', '150s')).toContain('drover follows the pull request');

  const [pull] = pulls;
  const inBranch = (...words: string[]) => lab.git('-C', github.repository.dir, ...words, 't-result').split('\n');
  const ids = ['a', `check-lint-${headOf(pull).slice(0, 7)}`];
  pull.isDraft = false;
  check(pull, 'lint', 'failure', '##[error]a is wrong\n');
  ids.push(`comment-${say(pull, 'comment', 'me', 'Explain this.', { path: 'a', line: 1 })}`);
  await lab.journalled('task-added');
  process.kill(await lab.watchdog(), 'SIGKILL');
  await eventually(() => expect(inBranch('ls-tree', '--name-only')).toEqual(expect.arrayContaining(ids)), 150_000);
  process.kill(await lab.watchdog(), 'SIGKILL');
  await lab.ok('swarm', 'wait', 't', '--timeout', '150s');
  expect(pull.body).toContain(ids[2]);

  // With no member left, the watchdog stays for the pull request alone.
  await lab.ok('stop', 't-agent-1');
  const polls = () => github.calls.filter(({ url }) => url.pathname.endsWith('/pulls/1')).length;
  const before = polls();
  await eventually(() => expect(polls()).toBeGreaterThan(before + 2));
  pull.state = 'MERGED';
  await lab.journalled('watchdog-stop');
  expect(await lab.ok('swarm', 'status', 't')).toMatch(/pull\/1\s+is\s+merged/);
  expect((await listTasks(lab.db, 't')).map(({ id }) => id)).toEqual(ids);
  expect(inBranch('log', '--format=%s').filter((line) => line.startsWith('Do '))).toHaveLength(3);
  expect([pulls.length, pull.remarks.message, overreach()]).toEqual([1, [], []]);
}, 400_000);
