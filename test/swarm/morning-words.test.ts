import { expect, test, vi } from 'vitest';
import { record } from '../../src/store/journal.ts';
import { bringForeign } from '../../src/swarm/gates/foreign/bring.ts';
import { retryTask } from '../../src/swarm/team/planning.ts';
import { localTime } from '../../src/system/clock.ts';
import { failureOf } from '../support/failure.ts';
import { handIn } from '../support/hand-in.ts';
import { CONFLICTING, KEEP_BOTH, openMerging } from '../support/merging.ts';
import { COMMIT_ALL } from '../support/projects.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam, storeTeam } from '../support/stored-team.ts';

test('the review of a merge task says how verify went', { tags: 'long' }, async () => {
  const team = await openMerging({ verifyCommand: 'true', verifyReport: undefined });
  const commit = team.change(CONFLICTING);
  await bringForeign(team.ctx, await team.team(), { commit, from: 'main', task: 'base' }, 'final');
  await team.begin();
  await failureOf(team.sync('base'));
  team.shell(1, `${KEEP_BOTH}; ${COMMIT_ALL}`);
  await handIn(team.lab, 'base');
  const { tasks } = await team.lab.json('swarm', 'review', 't');
  const { evidence } = tasks.find(({ id }) => id === 'base');
  expect(evidence).toContainEqual({ passed: true, text: expect.stringContaining('`true` passed') });
});

test("a finished task's draft and a dropped task's work need nobody, and are kept with the reason", {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const team = await stepTeam(lab, ['a', 'b', 'c'], { workers: 1 });
  const leaveHalf = async (id: string) => {
    await team.begin();
    team.shell(1, `echo half > ${id}`);
    return team.park(id);
  };
  const draft = await leaveHalf('a');
  await retryTask(team.ctx, { id: 'a' }, undefined);
  await team.begin();
  team.commit(1, { a: 'whole\n' });
  await handIn(lab, 'a');
  const [dropped, blocked] = [await leaveHalf('b'), await leaveHalf('c')];
  await team.stop();
  await team.task('d', { after: ['b'] });
  expect((await lab.json('task', 'drop', 'b')).warnings).toEqual([
    expect.stringMatching(/go ahead without it.*: d\.$/),
  ]);
  const { attention } = await team.finalize();
  expect(attention.filter((line) => line.startsWith('The branch'))).toEqual([expect.stringContaining(`${blocked} `)]);

  const kept = [
    { what: draft, why: 'it is an earlier draft of task a, which its worker went on to finish' },
    { what: dropped, why: 'it has unfinished work on task b, which was dropped' },
    { what: blocked, why: 'it has commits that are not merged' },
  ];
  expect((await team.merge()).kept).toEqual(expect.arrayContaining(kept));
  await lab.ok('swarm', 'archive', 't');
  const branches = (await lab.json('prune')).kept.filter(({ what }) => what.includes('-unfinished-'));
  expect(branches).toMatchObject(kept);
  expect(branches.map(({ merge }) => Boolean(merge))).toEqual([false, false, true]);
});

test('a team with no workers is to be resumed, and once it is shut down it is still the one meant', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge();
  expect((await lab.json('task', 'reject', 'a', '--note', 'Again')).next).toEqual(['drover swarm resume t']);
  expect((await team.finalize()).next).toContain('drover swarm resume t');
  await lab.ok('swarm', 'shutdown', 't');
  expect(await lab.ok('task', 'list')).toContain('Do a');
});

test('an alert in the report names its agent, also when its words happen to have that name', async () => {
  const lab = await openQuickLab();
  const entry = { event: 'question', text: 'it asks: Keep the api?', alert: true } as const;
  await record(lab.db, { host: lab.home.host, agent: 'api', team: null }, entry);
  expect(await lab.ok('report')).toContain('api: it asks: Keep the api?');
});

test("a deadline is said by the person's own clock", ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('TZ', 'Europe/Berlin');
  expect(localTime(Date.parse('2027-01-05T06:30Z'))).toBe('Tue Jan 05 07:30 Europe/Berlin');
});

test('a team that is archived before its merge says so, and so do `report` and `swarm status` until it is merged', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const team = await storeTeam(lab, { workers: 1 });
  await team.accept('a', 1, { a: 'a\n' });
  expect(await lab.ok('swarm', 'archive', 't')).toContain('not merged. You can still merge it: drover swarm merge-');
  expect((await lab.json('report')).verdict).toBe('Team t is archived, but its work is not merged.');
  for (const which of [[], ['t']])
    expect(await lab.ok('swarm', 'status', ...which)).toMatch(/t is archived, but.*swarm merge-worktrees t/s);
  expect(await lab.run('swarm', 'merge', 't')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('drover swarm merge-worktrees TEAM'),
  });
  await team.merge();
  expect((await lab.json('report')).needs).toEqual([]);
  expect(await lab.ok('swarm', 'status')).not.toContain('archived');
});
