// @module-tag rare
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listTasks } from '../../src/store/tasks.ts';
import { changeSettings, updateTeam } from '../../src/store/teams.ts';
import { followBase } from '../../src/swarm/finish/base/follow.ts';
import { watchBase } from '../../src/swarm/finish/base/watch.ts';
import { skipTask } from '../../src/swarm/team/planning.ts';
import { failureOf } from '../support/failure.ts';
import { handIn } from '../support/hand-in.ts';
import { CONFLICTING, KEEP_BOTH, openMerging } from '../support/merging.ts';
import { asOwner, COMMIT_ALL, commitProject } from '../support/projects.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { DONE, ending, finish, gate, SYNC, taskBecomes, workers } from '../support/workers.ts';

const idOf = (commit: string) => `base-${commit.slice(0, 7)}`;
const SCRUB = 'git reflog expire --expire=now --all';

async function open(settings = {}, prepare?) {
  const merging = await openMerging({ verifyCommand: 'true', verifyReport: undefined, ...settings }, prepare);
  const { lab, ctx, team } = merging;
  return {
    ...merging,
    /** The watchdog's two steps. Returns how each task for the base stands. */
    async follow() {
      await watchBase(ctx, await team(), 0);
      await followBase(ctx, 't', 'task');
      return (await listTasks(lab.db, 't')).flatMap(({ id, status, terms }) =>
        terms?.brings ? `${id} ${status}` : [],
      );
    },
    async resolve(commit: string) {
      await merging.begin();
      await failureOf(merging.sync(idOf(commit)));
      merging.shell(1, `${KEEP_BOTH}; ${COMMIT_ALL}`);
      expect((await handIn(lab, idOf(commit), { summary: 'Merged' })).status).toBe('done');
      await merging.stop();
    },
  };
}

/** The same with a remote, and a colleague who pushes to it. */
async function openWithRemote(settings = {}) {
  const opened = await open({ verify: 'end', ...settings }, (lab) => addRemote(lab).env);
  const { lab, change } = opened;
  const theirs = join(lab.dir, 'theirs');
  lab.git('push', '--quiet', 'origin', 'main');
  lab.git('clone', '--quiet', '--branch', 'main', lab.git('remote', 'get-url', 'origin'), theirs);
  const push = (script: string) => {
    const commit = change(script, theirs);
    asOwner(lab, 'git push -qf origin main', theirs);
    return commit;
  };
  return { ...opened, push };
}

test('a worker resolves a conflict in mid-run, one after the report, and one that came during a shutdown', async () => {
  const slow = gate();
  const good = workers({ slow: () => slow.opened.then(() => finish('slow')), list: () => finish('list', 'team') });
  const resolve = `${SYNC}; grep -v '^[<=>]' list > new; mv new list; git commit -qa --no-edit && ${DONE}`;
  const lab = await openQuickLab({
    script: (request) =>
      request.input.includes('] Task base-') ? { kind: 'run', command: resolve } : good.script(request),
  });
  commitProject(lab, { list: 'start\n' });
  const owner = (script: string) => asOwner(lab, `${script}; ${COMMIT_ALL}; git rev-parse HEAD`);
  const reports = async () => (await lab.journal()).filter(({ event }) => event === 'finalized').length;
  await lab.swarm('- [ ] a: list\n- [ ] b: slow\n', '--agents', '2', '--no-leader', '--verify-cmd', 'test -s list');
  await taskBecomes(lab, 'a', { status: 'done' });
  await taskBecomes(lab, idOf(owner('echo one > list')), { status: 'done' });
  slow.open();
  expect((await ending(lab)).report).toMatchObject({ ok: true, total_commits: '2' });

  owner('echo clean > clean');
  expect([(await ending(lab)).status, await reports()]).toEqual([0, 1]);
  const second = owner('echo two > list');
  expect((await ending(lab)).report).toMatchObject({ ok: true, base_commit: second });

  await lab.ok('swarm', 'shutdown', 't');
  owner('echo three > list');
  expect(await lab.run('swarm', 'merge-worktrees', 't')).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('drover swarm resume t'),
  });
  await lab.ok('swarm', 'resume', 't');
  expect((await ending(lab)).report).toMatchObject({ ok: true, total_commits: '2' });
  expect(await lab.json('swarm', 'merge-worktrees', 't')).toMatchObject({ commits: 2, kept: [] });
  expect([lab.read('list').includes('team'), lab.read('list').includes('three')]).toEqual([true, true]);
  expect(lab.git('log', '--format=%s', '--grep=^Write').split('\n').sort()).toEqual(['Write list', 'Write slow']);
});

test('one merge is asked for at a time, is withdrawn with its commit, and is not asked again once skipped', async () => {
  const { lab, ctx, change, follow, resolve, team } = await open({ verify: 'end' });
  const first = change('echo first >> list');
  await follow();
  lab.git('reset', '--quiet', '--hard', 'HEAD^');
  const second = change(CONFLICTING);
  expect(await follow()).toEqual([`${idOf(first)} skipped`, `${idOf(second)} open`]);
  const third = change('echo more > mine');
  expect(await follow()).toHaveLength(2);
  await resolve(second);
  expect(await follow()).toHaveLength(2);
  expect(lab.git('rev-parse', `${(await team()).accepted}^2`)).toBe(third);

  const fourth = change('echo other > list');
  await follow();
  await skipTask(ctx, { id: idOf(fourth) });
  change('echo fifth > mine');
  expect(await follow()).toHaveLength(3);
});

test('a conflict that comes while the report is being verified is not reported as none', async () => {
  const { lab, finalize } = await open();
  const late = `cd ${lab.repo}; grep -q late list || { echo late >> list; ${COMMIT_ALL}; }`;
  await changeSettings(lab.db, 't', { verifyCommand: `sh -e ${lab.write('../late', late)}` });
  const report = await finalize();
  expect([report.ok, report.tasks.at(-1)?.id]).toEqual([false, idOf(lab.git('rev-parse', 'main'))]);
});

test.each(['running', 'shutdown'])(
  'a commit that was brought in and then amended is taken back: %s',
  async (status) => {
    const { lab, change, follow, merge } = await open();
    change('echo SECRET > key');
    await follow();
    change('echo mine > mine');
    await follow();
    await updateTeam(lab.db, 't', { status });
    change('git reset -q HEAD~2; echo harmless > key');
    if (status === 'running') await follow();
    expect(await merge()).toMatchObject({ commits: 1 });
    expect([lab.read('key'), lab.git('log', '--oneline', '--full-history', '-SSECRET')]).toEqual(['harmless\n', '']);
  },
);

test('a removed commit that work was accepted on stays out, with no reflog to show it', async () => {
  const { lab, change, follow, finalize, merge, accept } = await open();
  change('echo SECRET > key');
  await follow();
  await accept('b', 1, { b: 'b\n' });
  asOwner(lab, `git reset -q --hard HEAD^; ${SCRUB}`);
  change('echo mine > mine');
  expect([await follow(), (await finalize()).ok]).toEqual([[], true]);
  expect(await merge()).toMatchObject({ commits: 2 });
  expect([lab.read('list'), lab.git('log', '--oneline', '--full-history', '--', 'key')]).toEqual(['start\nteam\n', '']);
});

test.each(['as it is', 'squashed', 'squashed by hand'])(
  'edits to work that was merged %s are no conflict',
  async (how) => {
    const { lab, change, follow, finalize, merge, team } = await open();
    await finalize();
    if (how === 'squashed by hand') change(`git merge -q --squash ${(await team()).accepted}`);
    else await merge({ delete: false, squash: how === 'squashed' });
    change("printf 'start\\nreworded\\n' > list");
    expect(await follow()).toEqual([]);
    expect(await finalize()).toMatchObject({
      ok: true,
      total_commits: '1',
      result_commit: lab.git('rev-parse', 'main'),
    });
  },
);

test("a remote's base is only checked for a team with no pull request, and a merge says what it pulls", async () => {
  const { lab, push, follow, finalize, resolve, team, merge } = await openWithRemote();
  const [{ accepted }, refs] = [await team(), lab.git('for-each-ref', 'refs/heads/main', 'refs/remotes')];
  push('echo clean > clean');
  expect([(await finalize()).summary, (await team()).accepted]).toEqual([
    expect.stringContaining('no conflicts'),
    accepted,
  ]);

  const commit = push(CONFLICTING);
  await updateTeam(lab.db, 't', { status: 'shutdown' });
  expect(await finalize()).toMatchObject({
    ok: false,
    conflicts: [{ branches: ['origin/main', 't-agent-1'], files: ['list', 'tests/a'] }],
    next: expect.arrayContaining(['drover swarm resume t']),
  });
  await updateTeam(lab.db, 't', { status: 'running' });
  expect(await follow()).toEqual([`${idOf(commit)} open`]);
  await resolve(commit);
  expect(lab.git('for-each-ref', 'refs/heads/main', 'refs/remotes')).toBe(refs);
  expect((await failureOf(merge({ squash: true }))).stderr).toContain('Pull them first');
  expect((await merge()).warnings).toEqual([expect.stringContaining('2 commits of origin/main')]);
});

test("a pull request takes in the remote's base, but nothing that a forced push has removed", async () => {
  const { lab, push, follow, finalize, team, merge, accept } = await openWithRemote({ autoPr: true });
  const commit = push('echo SECRET > key');
  await follow();
  expect(lab.git('rev-parse', `${(await team()).accepted}^2`)).toBe(commit);
  await accept('b', 1, { b: 'b\n' });
  lab.git('push', '--quiet', '--force', 'origin', 'main');
  expect(await finalize()).toMatchObject({ ok: false, pr_url: null });
  expect((await failureOf(merge())).stderr).toContain(`${commit.slice(0, 10)} "Change" (key)`);

  push('git reset -q --hard HEAD^; echo clean > clean');
  expect(await finalize()).toMatchObject({ ok: true, pr_url: expect.any(String) });
  const { commit: merged } = await merge();
  expect(lab.git('ls-remote', 'origin', 't-result')).toContain(merged);
  expect([lab.read('clean'), lab.git('log', '--oneline', '--full-history', '--', 'key')]).toEqual(['clean\n', '']);
});

test("the base is upstream's in a fork, a failed fetch is said, and a replaced remote stays out", async () => {
  const { lab, push, change, follow, finalize } = await openWithRemote();
  lab.git('remote', 'add', 'upstream', join(lab.dir, 'gone'));
  const { ok, summary, attention } = await finalize();
  expect([ok, summary.includes('no conflicts')]).toEqual([true, false]);
  expect(attention).toEqual([expect.stringMatching(/not checked against upstream\/main.*git fetch failed/)]);

  lab.git('remote', 'remove', 'upstream');
  push('echo SECRET >> list');
  asOwner(lab, 'git pull -q origin main; git reset -q --hard HEAD^');
  change('echo mine > mine');
  expect(await follow()).toEqual([]);
  expect((await finalize()).summary).toContain('origin/main has commits that you have taken out of main');
});
