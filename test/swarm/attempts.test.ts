// @module-tag rare
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { addMessage, pendingMessages, updateMessages } from '../../src/store/messages.ts';
import { getTask } from '../../src/store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../src/store/teams.ts';
import { finalizeTeam } from '../../src/swarm/finish/finalize.ts';
import { waitForSwarm } from '../../src/swarm/finish/wait.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { apply } from '../../src/swarm/tasks/apply.ts';
import { diffTask } from '../../src/swarm/tasks/diff.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { addTask } from '../../src/swarm/team/edit-tasks.ts';
import { blockTask, retryTask } from '../../src/swarm/team/planning.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import * as repository from '../../src/system/git.ts';
import { failureOf } from '../support/failure.ts';
import { handIn } from '../support/hand-in.ts';
import { eventually, openLab } from '../support/lab.ts';
import { asOwner } from '../support/projects.ts';
import { stepTeam } from '../support/stored-team.ts';

const openTeam = async (ids, settings = {}) => stepTeam(await openLab(), ids, { workers: 1, ...settings });

test('a task shows as in progress only once its worker can work on it and hand it in', async () => {
  const { lab, claim, start } = await openTeam(['a']);
  await claim();
  expect(await getTask(lab.db, 't', 'a')).toMatchObject({ status: 'open', assignee: null });
  expect((await lab.status('t-agent-1')).task).toBeNull();
  await start();
  expect(await getTask(lab.db, 't', 'a')).toMatchObject({ status: 'in_progress', assignee: 't-agent-1', attempts: 1 });
});

test('unfinished work shows before it is saved, outlives a removed worker, and survives a second saving', async () => {
  const { lab, ctx, claim, start, attempts, setWorkers, worktree } = await openTeam(['a']);
  await claim();
  await start();
  const loose = lab.write(join(worktree(1), 'loose'), 'x');
  await apply(ctx, lab.db, (await attempts())[0], { kind: 'blocked', reason: 'Why?' });
  expect((await diffTask(ctx, { id: 'a' })).diff).toContain('+++ b/loose');

  await setWorkers({ wanted: 'removed' });
  const [team, [attempt]] = [await getTeam(lab.db, 't'), await attempts()];
  // As when a shutdown and the watchdog both get to it.
  await Promise.all([1, 2, 3].map(() => finishRelease(ctx, team, attempt)));
  expect((await lab.journal()).filter(({ event }) => event === 'save-failed')).toEqual([]);
  const { saved } = await getTask(lab.db, 't', 'a');
  expect(lab.git('show', `${saved}:loose`)).toBe('x');

  // Another author makes a new snapshot a new commit, as a later time would.
  const tip = lab.git('commit-tree', `${saved}^{tree}`, '-p', `${saved}^`, '-m', 'Saved earlier');
  lab.git('branch', '--force', saved, tip);
  const worker = { name: attempt.agent, spec: { cwd: worktree(1) } };
  await workspaceOf(team).save(ctx, team, worker, attempt);
  expect(lab.git('rev-parse', saved)).toBe(tip);
  rmSync(loose);
  lab.write(join(worktree(1), 'other'), 'y');
  await workspaceOf(team).save(ctx, team, worker, attempt);
  expect([lab.git('rev-parse', `${saved}^`), lab.git('show', `${saved}:other`)]).toEqual([tip, 'y']);
});

test("on a shared branch, a task is credited only with the commits that are known to be its worker's", async () => {
  const { lab, ctx, begin, commit } = await openTeam(['a', 'b', 'c'], { workers: 3, isolation: 'shared' });
  await begin();
  const as = (slot, script) => asOwner(lab, `export GIT_REFLOG_ACTION=t-agent-${slot}; ${script}`);
  const upstream = (subject) => lab.git('commit-tree', '-p', 'main', '-m', subject, 'main^{tree}');
  as(1, `git merge -q ${upstream('Pulled')}`);
  const newer = upstream('Newer');
  commit(0, { owners: 'x' });
  await expect(finishTask(ctx, { id: 'a' }, {})).rejects.toThrow('none is known to be yours');

  as(2, 'touch b; git add b; git commit -qm "Write b" -m "Why"');
  as(1, `git rebase -q ${newer}`);
  await expect(finishTask(ctx, { id: 'a' }, {})).rejects.toThrow('none is known to be yours');
  expect((await finishTask(ctx, { id: 'b' }, {})).commits).toEqual([lab.git('rev-parse', 'main')]);
  expect(await handIn(lab, 'c', { noChanges: true })).toMatchObject({ status: 'done', commits: [] });
});

test('on a shared branch, commits count for the task that they were made for, whoever hands it in', async () => {
  const { lab, ctx, begin, task, attempts } = await openTeam(['a'], { isolation: 'shared' });
  const park = async (id) => {
    await blockTask(ctx, { id }, 'Why?');
    await finishRelease(ctx, await getTeam(lab.db, 't'), (await attempts())[0]);
  };
  await begin();
  asOwner(lab, 'export GIT_REFLOG_ACTION=t-agent-1; touch a; git add a; git commit -qm "Write a"');
  await park('a');
  await task('b', { status: 'open' });
  await lab.db.updateTable('messages').set({ status: 'delivered' }).execute();
  await begin();
  await expect(handIn(lab, 'b')).rejects.toThrow('you have committed nothing');
  await park('b');
  await retryTask(ctx, { id: 'a' }, undefined);
  await begin();
  expect(await handIn(lab, 'a')).toMatchObject({ status: 'done', commits: [lab.git('rev-parse', 'main')] });
});

test("on a shared branch, another worker's commit that lands during a hand-in does not count for it", async () => {
  const { lab, ctx, claim, start } = await openTeam(['a'], { isolation: 'shared' });
  await claim();
  await start();
  const { git } = repository;
  const env = { ...lab.env, GIT_REFLOG_ACTION: 't-agent-9' };
  vi.spyOn(repository, 'git').mockImplementation(async (...call) => {
    const output = await git(...call);
    if (call[1][0] === 'reflog') await git(lab.repo, ['commit', '--allow-empty', '--message=Theirs'], { env });
    return output;
  });
  await expect(finishTask(ctx, { id: 'a' }, {})).rejects.toThrow('you have committed nothing');
  expect(lab.git('log', '-1', '--format=%s')).toBe('Theirs');
});

test('wait does not repeat "cannot go on" once a worker is back', async () => {
  const { ctx, setWorkers } = await openTeam(['a']);
  await finalizeTeam(ctx, 't');
  expect((await waitForSwarm(ctx, 't', 0)).summary).toContain('no worker is able to work');
  await setWorkers({ wanted: 'running', state: 'idle' });
  await expect(waitForSwarm(ctx, 't', 0)).rejects.toThrow('still at work');
});

test('a pass is not recorded for a verify command that was replaced while it ran', async () => {
  const { lab, ctx, accept } = await openTeam([]);
  await accept('a', 1, { a: 'a' });
  const verifyCommand = `touch ${lab.dir}/begun; until test -f ${lab.dir}/go; do sleep 0.05; done`;
  await changeSettings(lab.db, 't', { verifyCommand });
  const report = finalizeTeam(ctx, 't');
  await eventually(() => lab.read('../begun'));
  await changeSettings(lab.db, 't', { verifyCommand: 'false' });
  lab.write('../go', '');
  expect(await report).toMatchObject({ ok: false, verify_command: 'false' });
});

test('a task that the leader skipped needs a person, and a team that is shut down keeps new work for its resume', async () => {
  const { lab, ctx, task } = await openTeam([], { workers: 0, verifyCommand: null });
  await task('a', { status: 'skipped', reason: 'skipped by t-leader' });
  await task('b', { status: 'skipped', reason: 'skipped by user' });
  const { attention } = await finalizeTeam(ctx, 't');
  expect(attention.filter((line) => line.includes('skipped'))).toEqual(['Task a was not done: skipped by t-leader']);
  await updateTeam(lab.db, 't', { status: 'shutdown' });
  expect((await retryTask(ctx, { team: 't', id: 'a' }, undefined)).warning).toContain('drover swarm resume t');
  expect((await addTask(ctx, 't', { title: 'More' })).warning).toContain('drover swarm resume t');
});

test('a repeated "done, with no changes" does not close the next task unread', async () => {
  const { ctx, asWorker, setWorkers, claim, start } = await openTeam(['a']);
  await claim();
  await start();
  await setWorkers({ state: 'working' });
  const done = () => finishTask(asWorker, {}, { noChanges: true });
  const unread = await failureOf(done());
  expect(unread).toMatchObject({ status: 3, stderr: expect.stringContaining('has not reached you yet') });
  await ctx.db.updateTable('messages').set({ status: 'delivered' }).execute();
  expect(await done()).toMatchObject({ id: 'a', status: 'verifying' });
});

/** The only worker left has lost the task `a` without being told, and `b` is ready. */
async function loseTask(provider) {
  const team = await openTeam(['a']);
  const { lab, ctx } = team;
  await team.setWorkers({ provider });
  await team.claim();
  await team.start();
  await apply(ctx, lab.db, (await team.attempts())[0], { kind: 'blocked', reason: 'Parked' });
  await finishRelease(ctx, await getTeam(lab.db, 't'), (await team.attempts())[0]);
  await team.task('b', { status: 'open' });
  return team;
}

test.each(['scripted', 'generic'])('work on a lost task does not settle the next one unread: %s', async (provider) => {
  const { ctx, asWorker, claim, start, setWorkers, commit } = await loseTask(provider);
  await claim();
  await start();
  await setWorkers({ state: 'working' });
  commit(1, { a: 'a' });
  await expect(finishTask(asWorker, {}, {})).rejects.toThrow('your task is now b, and it has not reached you');
  await expect(syncTask(asWorker, {})).rejects.toThrow('has not reached you');
  await expect(blockTask(asWorker, {}, 'Why?')).rejects.toThrow('has not reached you');
  expect(await syncTask(asWorker, { id: 'b' })).toMatchObject({ task: 'b' });
  const typing = { at: Date.now(), generation: 1, text: 'Task b', enters: 0, unseen: true };
  await ctx.db.updateTable('messages').set({ status: 'unconfirmed', typing }).execute();
  await expect(syncTask(asWorker, {})).rejects.toThrow('has not reached you');
  await ctx.db.updateTable('messages').set({ status: 'delivered', typing: null }).execute();
  expect(await syncTask(asWorker, {})).toMatchObject({ task: 'b' });
});

test('a script that asks for its task may hand it in before the message is typed, which then never is', async () => {
  const { lab, asWorker, claim, start, setWorkers, commit } = await openTeam(['a'], { verify: 'each' });
  await setWorkers({ provider: 'generic' });
  await claim();
  await start();
  await setWorkers({ state: 'working' });
  commit(1, { a: 'a' });
  expect(await finishTask(asWorker, {}, {})).toMatchObject({ id: 'a', status: 'verifying' });
  expect(await pendingMessages(lab.db)).toEqual([]);
});

test('a worker that lost its task gets the next only once it has had its mail', async () => {
  const { lab, claim, attempts } = await loseTask('scripted');
  const worker = { name: 't-agent-1', team: 't' };
  const advice = await addMessage(lab.db, worker, { sender: 't-leader', type: 'message', text: 'Try again.' });
  await claim();
  expect(await attempts()).toEqual([]);

  await updateMessages(lab.db, [advice], ['queued'], { status: 'delivered' });
  await claim();
  expect(await attempts()).toMatchObject([{ task: 'b' }]);
});

test("what a cut-off merge left is not saved as the task's unfinished work", async () => {
  const { lab, ctx, claim, start, attempts, accept, worktree } = await openTeam(['a'], { workers: 2 });
  await claim();
  await start();
  await accept('b', 2, { theirs: 'half written' });
  lab.write(join(worktree(1), 'theirs'), 'half');
  lab.write(join(worktree(1), 'mine'), 'x');
  await apply(ctx, lab.db, (await attempts())[0], { kind: 'released', reason: 'It crashed' });
  await finishRelease(ctx, await getTeam(lab.db, 't'), (await attempts())[0]);
  const { saved } = await getTask(lab.db, 't', 'a');
  expect(lab.git('show', '--name-only', '--format=', saved)).toBe('mine');
});

test("sync gets past what a cut-off merge left, and never past the worker's own changes", async () => {
  const { lab, ctx, claim, start, attempts, accept, commit, worktree } = await openTeam(['a'], { workers: 2 });
  const shared = commit(2, { edited: 'old' });
  await claim();
  await start();
  const [{ agent }] = await attempts();
  const here = (file) => join(worktree(Number(agent.at(-1))), file);
  lab.git('-C', here(''), 'merge', '--quiet', shared);
  await accept('b', 2, {
    edited: 'new',
    'deep/whole': 'whole',
    empty: 'never written',
    half: 'half written',
    mine: 'theirs',
  });
  const left = { edited: 'new', 'deep/whole': 'whole', empty: '', half: 'half', mine: 'my own', other: '' };
  for (const [file, content] of Object.entries(left)) lab.write(here(file), content);

  await expect(syncTask(ctx, { team: 't', id: 'a' })).rejects.toThrow('mine');
  expect(readFileSync(here('mine'), 'utf8')).toBe('my own');
  rmSync(here('mine'));
  expect(await syncTask(ctx, { team: 't', id: 'a' })).toMatchObject({ merged: true });
  expect(lab.git('-C', here(''), 'status', '--porcelain')).toBe('?? other');
  expect(readFileSync(here('empty'), 'utf8')).toBe('never written');
});
