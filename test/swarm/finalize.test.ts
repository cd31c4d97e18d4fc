// @module-tag long
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeAgent } from '../../src/agents/lifecycle/lifecycle.ts';
import { updateAgent } from '../../src/store/agents.ts';
import { waitForSwarm } from '../../src/swarm/finish/wait.ts';
import { identify } from '../../src/system/processes.ts';
import { eventually, openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { storeTeam } from '../support/stored-team.ts';

test("verify runs on all the workers' commits with the base, and a half-done merge in the checkout is untouched", async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { workers: 2, verifyCommand: 'cat a b newer' });
  const first = await team.accept('a', 1, { a: 'from a\n' });
  await team.accept('b', 2, { b: 'from b\n' });
  await team.task('ticked', { status: 'done' });
  await team.task('empty', { status: 'done', assignee: 't-agent-2', summary: '<img src=x> [a](b) \x1b[31m' });
  lab.git('switch', '--quiet', '-c', 'side');
  team.commit(0, { newer: 'side\n' });
  lab.git('switch', '--quiet', 'main');
  const base = team.commit(0, { newer: 'main\n' });
  expect(() => lab.git('merge', 'side')).toThrow();
  lab.write('newer', 'resolved\n');
  lab.git('add', 'newer');
  const index = readFileSync(join(lab.repo, '.git/index'));

  const report = await lab.json('swarm', 'finalize', 't');
  expect(report).toMatchObject({ ok: true, verify_status: 'pass', total_commits: '2', conflicts: [] });
  expect(report.tasks[0].commits).toEqual([{ id: first, subject: 'Write a' }]);
  expect(report.attention).toEqual(['These tasks were closed with no commit: empty']);
  expect(report.next.slice(-2)).toEqual(['drover swarm shutdown t', 'drover swarm merge-worktrees t']);
  expect(JSON.parse(team.read('shared/finalize-report.json'))).toEqual(report);
  expect(team.read('shared/verify.log')).toBe('from a\nfrom b\nmain\n');
  expect(team.read('shared/finalize-report.md')).toContain('&lt;img src=x> \\[a\\](b)"\n');

  expect(lab.git('rev-parse', 'main')).toBe(base);
  expect(readFileSync(join(lab.repo, '.git/index'))).toEqual(index);
  expect(existsSync(join(lab.repo, '.git/MERGE_HEAD'))).toBe(true);
  expect(readdirSync(join(team.dir, 'scratch'))).toEqual([]);
  expect((await lab.run('swarm', 'wait', 't')).status).toBe(0);
});

test('conflicts are named by file, with the base and between unfinished branches, even of a worker that was removed', async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { verifyCommand: null });
  await team.accept('a', 1, { 'with space é': 'a\n' });
  team.commit(0, { 'with space é': 'main\n' });
  team.commit(2, { pair: 'two\n' });
  team.commit(3, { pair: 'three\n' });
  await team.task('b', { status: 'blocked', reason: 'which one?' });
  lab.write(join(team.worktree(3), 'loose'), 'never committed');
  await removeAgent(team.ctx, 't-agent-3');

  const report = await team.finalize();
  expect(report).toMatchObject({ ok: false, verify_status: 'not_run', verify_exit_code: null });
  expect(report.conflicts).toEqual([
    { branches: ['main', 't-agent-1'], files: ['with space é'] },
    { branches: ['t-agent-2', 't-agent-3'], files: ['pair'] },
  ]);
  expect(report.uncommitted).toEqual([{ path: team.worktree(3), files: ['loose'] }]);
  expect(report.next).toContain('drover task retry b --team t --note "…"');
  expect((await waitForSwarm(team.ctx, 't', 0)).ok).toBe(false);
});

test('an abandoned attempt at a task that another worker finished is listed, but is no conflict', async () => {
  const lab = await openLab();
  const team = await storeTeam(lab, { workers: 2 });
  lab.git('branch', 't-agent-1-unfinished-1', team.commit(1, { a: 'first try\n' }));
  await team.accept('a', 2, { a: 'second try\n' });
  const report = await team.finalize();
  expect(report).toMatchObject({ ok: true, conflicts: [], unfinished: [{ branch: 't-agent-1-unfinished-1' }] });
});

test('a task whose commit is not in the result, and a verify that hangs, each fail the report', async () => {
  const lab = await openLab({ timings: { verifyTimeout: '300ms' } });
  const team = await storeTeam(lab, { workers: 1, verifyCommand: 'sleep 1000' });
  const commit = team.commit(1, { a: 'a\n' });
  await team.task('a', { status: 'done', assignee: 't-agent-1', commit, commits: [commit] });
  const report = await team.finalize();
  expect(report).toMatchObject({ ok: false, verify_status: 'fail', verify_exit_code: null });
  expect(report.attention).toContain('Task a is marked done, but its commit is not in the result.');
  expect(report.next.join('\n')).not.toContain('merge-worktrees');
  expect(team.read('shared/verify.log')).toContain('It was ended after');
});

test('a report on a team that is still at work does not finalize it', async () => {
  const lab = await openQuickLab();
  const team = await storeTeam(lab, { workers: 1 });
  await team.task('a', { status: 'open' });
  await updateAgent(lab.db, { name: 't-agent-1', generation: 1 }, { wanted: 'running', state: 'working' });
  expect(await team.finalize()).toMatchObject({ ok: false, final: false });
  expect(existsSync(join(team.dir, '.finalized'))).toBe(false);
  expect((await lab.run('swarm', 'wait', 't', '--timeout', '1ms')).status).toBe(4);
});

test('interrupting finalize ends the verify command, and writes no report', async () => {
  const lab = await openLab();
  const pidFile = join(lab.dir, 'pid');
  const team = await storeTeam(lab, { workers: 1, verifyCommand: `echo $$ > ${pidFile}; kill -INT $PPID; sleep 1000` });
  await team.accept('a', 1, { a: 'a\n' });
  expect((await lab.run('swarm', 'finalize', 't')).status).toBeNull();
  await eventually(() => expect(identify(Number(readFileSync(pidFile, 'utf8')))).toBeNull());
  expect(existsSync(join(team.dir, '.finalized'))).toBe(false);
  const { dir } = await lab.json('swarm', 'archive', 't');
  expect(readdirSync(join(dir, 'scratch'))).toEqual([]);
});
