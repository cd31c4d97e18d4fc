import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { readHistory } from '../../src/reports/timeline.ts';
import { record } from '../../src/store/journal.ts';
import { addMessage } from '../../src/store/messages.ts';
import { changePullRequest, changeSettings, getTeam } from '../../src/store/teams.ts';
import { storeNewTeam } from '../../src/swarm/team/create.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { watchdogLogPath } from '../../src/system/daemon.ts';
import { pruneOld } from '../../src/watchdog/duties/prune.ts';
import { storeAgent } from '../store/contract.ts';
import { drawTeam } from '../support/new-team.ts';
import { refsOf, teamToPrune } from '../support/pruning.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote, PR_URL } from '../support/scripted-gh.ts';

const long = { tags: 'long' };
const rare = { tags: 'rare' };

/** The watchdog's pruning, that many days from now. */
async function pruneIn(days: number, ctx) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + days * 24 * 3_600_000 });
  await pruneOld(ctx).finally(() => vi.useRealTimers());
}

test('a month after it is archived, a merged team keeps only its branches, its report and its unmerged drafts', {
  tags: 'long',
}, async () => {
  const { lab, ...team } = await teamToPrune();
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge({ delete: false, squash: true });
  const draft = lab.git('commit-tree', '-p', 'HEAD~', '-m', 'Sent back', 'HEAD^{tree}');
  lab.git('update-ref', 'refs/drover/t/attempt-9', draft);
  await team.archive();
  const all = refsOf(lab);
  await pruneIn(29, team.ctx);
  expect(refsOf(lab)).toEqual(all);

  await pruneIn(31, team.ctx);
  expect(team.names()).toEqual(['refs/drover/t/attempt-9', `refs/heads/${team.base}`, 'refs/heads/t-agent-1']);
  expect([existsSync(team.clone(1)), team.has('watchdog.log')]).toEqual([false, true]);
  expect((await lab.journalled('pruned')).text).toMatch(/removed .*worktrees\/agent-1.* refs of refs\/drover\/t/);

  expect((await readHistory(team.ctx, 0)).teams, 'the teams in the next report').toEqual(new Set());

  team.collectGarbage();
  expect((await team.prune()).kept).toEqual([]);
  expect(team.names()).toEqual([`refs/heads/${team.base}`]);
});

test(
  'unmerged work stays until it is merged, and a team of an earlier release until a person prunes it',
  long,
  async () => {
    const { lab, ...team } = await teamToPrune();
    const commit = await team.accept('a', 1, { a: 'a\n' });
    await team.archive();
    const all = refsOf(lab);
    await pruneIn(31, team.ctx);
    expect([refsOf(lab), existsSync(team.clone(1))]).toEqual([all, true]);

    lab.git('merge', '--quiet', commit, 'refs/drover/t/attempt-a');
    await changeSettings(lab.db, 't', { archivedAt: undefined });
    await pruneIn(40, team.ctx);
    expect(existsSync(team.clone(1))).toBe(true);
    await changeSettings(lab.db, 't', { archivedAt: Date.now() });
    await pruneIn(40, team.ctx);
    expect(team.names()).toEqual([`refs/heads/${team.base}`, 'refs/heads/t-agent-1']);
  },
);

test(
  "an agent's own workspace keeps one ref for the old commits of its branch, and its branch moves on",
  long,
  async () => {
    const lab = await openQuickLab({ timings: { tick: '200ms' } });
    await lab.spawn('a', '--worktree');
    const { path } = (await lab.status('a')).worktree;
    const commit = async (...flags: string[]) => {
      lab.git('-C', path, 'commit', '--quiet', '--allow-empty', '-m', `Step ${flags}`, ...flags);
      const id = lab.git('-C', path, 'rev-parse', 'HEAD');
      await vi.waitFor(() => expect(lab.git('rev-parse', 'a')).toBe(id), { timeout: 60_000 });
      return id;
    };
    const kept = () => lab.git('for-each-ref', '--format=%(objectname)', 'refs/drover/*/kept/*').split('\n').sort();
    await commit();
    const [replaced, tip] = [await commit(), await commit('--amend')];
    const ctx = await openContext(lab.env);
    onTestFinished(() => ctx.close());
    await pruneIn(31, ctx);
    expect(kept()).toEqual([replaced, tip].sort());
    await commit();
  },
);

test("a person's report marks its alerts as seen, and a long log is moved aside", async () => {
  const lab = await openQuickLab();
  const ctx = await openContext(lab.env);
  onTestFinished(() => ctx.close());
  await record(lab.db, { host: lab.home.host }, { event: 'bad-config', text: 'Look!' });
  const log = lab.write(watchdogLogPath(lab.home), 'line\n'.repeat(500_000));
  await pruneIn(31, ctx);
  expect(await lab.journal()).toHaveLength(1);
  expect([lab.read(log).length, lab.read(`${log}.1`).length]).toEqual([0, 2_500_000]);

  await lab.json('report');
  await pruneIn(31, ctx);
  expect(await lab.journal(), 'a script has read it').toHaveLength(1);

  expect(await lab.ok('report')).toContain('Look!');
  await pruneIn(31, ctx);
  expect(await lab.journal()).toEqual([]);
});

test('a team or an inbox is seen once a person has had it as text', async () => {
  const { lab, ...team } = await teamToPrune({ workers: 0 });
  await team.archive();
  for (const command of [['report'], ['swarm', 'status', 't'], ['swarm', 'review', 't']]) {
    await changeSettings(lab.db, 't', { seenAt: undefined });
    await lab.json(...command);
    expect((await getTeam(lab.db, 't')).settings.seenAt).toBeUndefined();
    await lab.ok(...command);
    expect((await getTeam(lab.db, 't')).settings.seenAt).toBeGreaterThan(0);
  }

  const agent = await storeAgent(lab.db, 'a');
  for (const text of ['earlier', 'last']) await addMessage(lab.db, agent, { sender: 'b', type: 'message', text });
  await lab.json('inbox', 'a');
  await lab.ok('inbox', 'a', '--last', '1');
  const seen = lab.db.selectFrom('messages').select('text').where('seenAt', 'is not', null);
  expect(await seen.execute()).toEqual([{ text: 'last' }]);
});

test('a pull request keeps its refs until it is merged and pulled, and the remote is left alone', rare, async () => {
  const { lab, base, ...team } = await teamToPrune();
  const { remote } = addRemote(lab);
  const commit = await team.accept('a', 1, { a: 'a\n' });
  const { accepted } = await getTeam(lab.db, 't');
  lab.git('push', '--quiet', 'origin', `${accepted}:refs/heads/t-result`);
  lab.git('update-ref', `refs/drover/t/pushed-${accepted}`, accepted);
  await changePullRequest(lab.db, 't', { url: PR_URL, remote: 'origin', commit: accepted, head: accepted });
  await team.archive();
  const squash = lab.git('commit-tree', '-p', 'HEAD', '-m', 'Squash', `${commit}^{tree}`);
  lab.git('push', '--quiet', 'origin', `${squash}:refs/heads/${base}`);
  const [here, there] = [refsOf(lab), refsOf(lab, remote)];
  for (const [week, ended] of ([undefined, 'closed', 'merged'] as const).entries()) {
    await changePullRequest(lab.db, 't', { ended });
    await pruneIn(31 + 8 * week, team.ctx);
    expect([refsOf(lab), existsSync(team.clone(1))]).toEqual([here, true]);
  }
  lab.git('merge', '--quiet', squash);
  await pruneIn(55, team.ctx);
  expect(team.names().filter((ref) => ref.startsWith('refs/drover'))).toEqual([]);
  expect([refsOf(lab, remote), lab.git('rev-parse', 't-agent-1')]).toEqual([there, commit]);
});

test('a team on several hosts loses only its merged clones here', rare, async () => {
  const { lab, ...team } = await teamToPrune();
  const { remote } = addRemote(lab);
  const spread = { clones: { [lab.home.host]: lab.repo }, preferred: lab.home.host };
  const stored = await changeSettings(lab.db, 't', { spread });
  await team.accept('a', 1, { a: 'a\n' });
  await workspaceOf(stored).share(team.ctx, stored, (await getTeam(lab.db, 't')).accepted);
  await team.merge({ delete: false });
  await team.archive();
  const all = [refsOf(lab), refsOf(lab, remote)];
  await pruneIn(31, team.ctx);
  expect([refsOf(lab), refsOf(lab, remote), existsSync(team.clone(1))]).toEqual([...all, false]);
});

test('a merge that was reset away, a moved repository, edits and a dropped task lose nothing', rare, async () => {
  const { lab, base, ...team } = await teamToPrune({ workers: 2 });
  await team.accept('a', 1, { a: 'a\n' });
  const dropped = await team.accept('b', 2, { b: 'b\n' });
  await lab.ok('task', 'drop', 'b', '--team', 't');
  await team.merge({ delete: false, squash: true });
  await team.archive();
  const merged = lab.git('rev-parse', 'HEAD');
  lab.git('reset', '--quiet', '--hard', 'HEAD~');
  const all = refsOf(lab);
  await pruneIn(31, team.ctx);
  renameSync(lab.repo, `${lab.repo}-moved`);
  // By a clock that is wrong, which must not put off the next look.
  await pruneIn(170, team.ctx);
  renameSync(`${lab.repo}-moved`, lab.repo);
  expect([refsOf(lab), existsSync(team.clone(1)), existsSync(team.clone(2))]).toEqual([all, true, true]);

  lab.git('switch', '--quiet', '--create', 'other', merged);
  lab.git('branch', '-D', base);
  const notes = lab.write(join(team.clone(1), 'notes'), 'mine\n');
  await pruneIn(40, team.ctx);
  expect([existsSync(notes), existsSync(team.clone(2))]).toEqual([true, false]);
  lab.git('-C', team.clone(1), 'clean', '--quiet', '--force');
  await pruneIn(48, team.ctx);
  expect(existsSync(team.clone(1))).toBe(false);
  lab.git('branch', '-D', 't-agent-1', 't-agent-2');
  team.collectGarbage();
  expect(lab.git('show', `${dropped}:b`)).toBe('b');
  for (const command of ['report --since 365d', 'usage t', 'log t', 'swarm status t', 'swarm review t'])
    await lab.ok(...command.split(' '));
});

test("the copy of a stash stays for its untracked files, though the base has the stash's edits", long, async () => {
  const { lab, ctx, ...team } = await teamToPrune({ isolation: 'shared' });
  team.commit(0, { tracked: 'old\n' });
  lab.write('tracked', 'new\n');
  lab.write('untracked', 'mine\n');
  lab.git('stash', '--quiet', '--include-untracked');
  const stored = await getTeam(lab.db, 't');
  await workspaceOf(stored).prepare(ctx, stored);
  lab.git('stash', 'clear');
  team.commit(0, { tracked: 'new\n' });
  await team.archive();
  await pruneIn(31, ctx);
  expect((await getTeam(lab.db, 't')).settings.pruned).toBeDefined();
  expect(lab.git('show', 'refs/drover/t/checkout-stash-0^3:untracked')).toBe('mine');
});

test('a partly merged team can still be merged, and a new team of its name is left alone', rare, async () => {
  const { lab, ctx, ...team } = await teamToPrune({ workers: 2 });
  lab.git('merge', '--quiet', await team.accept('a', 1, { a: 'a\n' }));
  await team.accept('b', 2, { b: 'b\n' });
  await team.archive();
  await storeNewTeam(ctx, await drawTeam(lab, ctx, { workers: 1 }));
  lab.git('update-ref', 'refs/drover/t/attempt-1', 'HEAD');
  const { name } = await lab.db.selectFrom('teams').select('name').where('name', '!=', 't').executeTakeFirstOrThrow();
  const all = refsOf(lab);
  await pruneIn(31, ctx);
  expect(refsOf(lab)).toEqual(all);
  await lab.ok('swarm', 'merge-worktrees', name);
  expect(lab.read('b')).toBe('b\n');
  await pruneIn(39, ctx);
  expect(team.names().filter((ref) => ref.startsWith(`refs/drover/${name}/`))).toEqual([]);
  expect(team.names()).toContain('refs/drover/t/attempt-1');
});
