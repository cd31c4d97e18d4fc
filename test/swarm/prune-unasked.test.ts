import { existsSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openContext } from '../../src/agents/context.ts';
import { readHistory } from '../../src/reports/timeline.ts';
import { record } from '../../src/store/journal.ts';
import { changeSettings } from '../../src/store/teams.ts';
import { watchdogLogPath } from '../../src/system/daemon.ts';
import { pruneOld } from '../../src/watchdog/duties/prune.ts';
import { refsOf, teamToPrune } from '../support/pruning.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const long = { tags: 'long' };

/** The watchdog's pruning, that many days from now. */
async function pruneIn(days: number, ctx) {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + days * 24 * 3_600_000 });
  await pruneOld(ctx).finally(() => vi.useRealTimers());
}

test('a month after it is archived, a merged team keeps only its branches, its report and its unmerged drafts', async () => {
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

  expect(await lab.ok('report')).toContain('Look!');
  await pruneIn(31, ctx);
  expect(await lab.journal()).toEqual([]);
});
