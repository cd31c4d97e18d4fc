// @module-tag long
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeAgent } from '../../src/agents/lifecycle/lifecycle.ts';
import { archiveSwarm } from '../../src/swarm/finish/archive.ts';
import { skipTask } from '../../src/swarm/team/planning.ts';
import { failureOf } from '../support/failure.ts';
import { openLab } from '../support/lab.ts';
import { addSubmodules, asOwner, commitProject } from '../support/projects.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { addRemote } from '../support/scripted-gh.ts';
import { storeTeam } from '../support/stored-team.ts';

const KINDS = [
  { kind: 'clones', linked: false },
  { kind: 'linked worktrees', linked: true },
];

test.for(KINDS)(
  'it merges into the recorded base, not the branch that is checked out, and keeps whatever holds other work: $kind',
  async ({ linked }) => {
    const lab = await openLab();
    const main = lab.git('rev-parse', 'main');
    lab.git('switch', '--quiet', '-c', 'feature/x');
    const team = await storeTeam(lab, { linked });
    await team.accept('a', 1, { a: 'a\n' });
    await team.accept('b', 2, { b: 'b\n' });
    team.commit(2, { extra: 'never handed in\n' });
    lab.write(join(team.worktree(3), 'untracked'), 'only here');
    lab.git('switch', '--quiet', 'main');

    const merged = await team.merge();
    expect(lab.git('ls-tree', '--name-only', 'feature/x')).toBe('a\nb');
    expect([lab.git('rev-parse', 'HEAD'), lab.git('status', '--short')]).toEqual([main, '']);
    expect(merged.deleted).toEqual({ worktrees: [team.worktree(1)], branches: ['t-agent-1'], agents: ['t-agent-1'] });
    expect(merged.kept).toEqual([
      { what: team.worktree(2), why: 'it has commits that are not merged' },
      { what: team.worktree(3), why: 'it has uncommitted work: untracked' },
      { what: 't-agent-2', why: 'it has commits that are not merged' },
      { what: 't-agent-3', why: 'it is checked out' },
    ]);
    expect(merged.warnings).toEqual([]);
    expect(readFileSync(join(team.worktree(3), 'untracked'), 'utf8')).toBe('only here');
  },
);

test('it changes nothing for an agent, a dirty checkout, a file in the way or a conflict', async () => {
  const lab = await openQuickLab();
  const team = await storeTeam(lab, { workers: 2 });
  await team.accept('a', 1, { a: 'a\n' });
  await team.accept('b', 2, { b: 'b\n' });
  team.commit(0, { mine: 'mine\n' });
  const refused = async (why: string, merge = () => failureOf(team.merge())) => {
    const state = () => [
      lab.git('for-each-ref', '--format=%(refname)', 'refs/heads'),
      lab.git('rev-parse', 'main'),
      lab.git('status', '--short'),
      lab.git('worktree', 'list'),
    ];
    const before = state();
    expect(await merge()).toMatchObject({ status: 3, stderr: expect.stringContaining(why) });
    expect(state()).toEqual(before);
  };

  await refused('is for a person', () =>
    lab.drover(['swarm', 'merge-worktrees', 't'], { env: { DROVER_AGENT: 't-leader' } }),
  );
  lab.write('mine', 'edited\n');
  lab.write('a', 'staged\n');
  lab.git('add', 'a');
  await refused('uncommitted changes in a, which this would change too');
  lab.git('rm', '--quiet', '--force', 'a');
  lab.git('checkout', '--quiet', 'mine');
  lab.write('.git/info/exclude', 'b\n');
  lab.write('b', 'ignored, and precious\n');
  await refused('would be overwritten');
  rmSync(join(lab.repo, 'b'));
  team.commit(0, { a: 'main\n' });
  await refused('main and t-agent-1: a');

  lab.git('reset', '--quiet', '--hard', 'HEAD^');
  lab.write('mine', 'edited\n');
  const { result_commit } = await team.finalize();
  expect(await lab.json('swarm', 'merge-worktrees', 't', '--no-delete')).toMatchObject({
    commits: 2,
    warnings: [],
    next: ['drover swarm archive t'],
  });
  expect([lab.git('rev-parse', 'HEAD'), lab.read('mine')]).toEqual([result_commit, 'edited\n']);
  expect([existsSync(join(lab.repo, 'b')), existsSync(team.worktree(1))]).toEqual([true, true]);
});

test.for(KINDS)('an archived team keeps working worktrees, and can still be merged: $kind', async ({ linked }) => {
  const lab = await openLab();
  const team = await storeTeam(lab, { linked, workers: 2 });
  await team.accept('a', 1, { a: 'a\n' });
  lab.write(join(team.worktree(2), 'loose'), 'only here');

  const dir = await archiveSwarm(team.ctx, 't');
  expect(dir).toMatch(/\/swarm\/\.archive\/t-\d{14}$/);
  expect(existsSync(team.dir)).toBe(false);
  expect(JSON.parse(readFileSync(join(dir, 'team.json'), 'utf8')).status).toBe('shutdown');
  lab.git('worktree', 'prune');
  expect(lab.git('-C', join(dir, 'worktrees/agent-2'), 'status', '--short')).toBe('?? loose');
  expect(await archiveSwarm(team.ctx, 't')).toBe(dir);
  // Its workers had stopped before.
  expect((await lab.journal()).map(({ event }) => event)).not.toContain('stop');

  const merged = await team.merge();
  expect(merged).toMatchObject({ commits: 1, deleted: { branches: ['t-agent-1'] } });
  expect(existsSync(join(dir, 'worktrees/agent-2/loose'))).toBe(true);
});

test("ignored files that workers made or changed are kept and named, but not the set-up's or caches", async () => {
  const lab = await openLab();
  addSubmodules(lab);
  const ignored = 'out/\ndist/\n*.log\n.env\nnode_modules\n__pycache__/\ntarget/\nenv/\n';
  commitProject(lab, { '.gitignore': ignored, '.worktreeinclude': '.env\n', '.env': 'A=1\n' });
  const team = await storeTeam(lab, { setupCommand: 'mkdir out; echo built > out/built; touch set-up.log' });
  await team.accept('a', 1, { a: 'a\n' });
  const work = (slot: number, script: string) => asOwner(lab, script, team.worktree(slot));
  work(1, 'mkdir -p node_modules/x __pycache__ target/debug env/lib out/.cache dist');
  work(
    1,
    'touch node_modules/x/y __pycache__/a target/CACHEDIR.TAG target/debug/a env/pyvenv.cfg env/lib/a out/.cache/a',
  );
  work(2, 'echo 1,2 > out/results.csv; echo B=2 >> .env; touch -t 200001010000 ./-old.log');
  work(2, 'mkdir dist; for n in 1 2 3 4 5 6; do touch dist/$n; done');
  work(3, 'cd lib; echo data > "$(git rev-parse --git-path info/exclude)"; touch data');
  await removeAgent(team.ctx, 't-agent-2');
  const dir = await archiveSwarm(team.ctx, 't');

  const { deleted, kept } = await team.merge();
  expect(deleted.worktrees).toEqual([join(dir, 'worktrees/agent-1')]);
  expect(kept.slice(0, 2).map(({ why }) => why.split('did not make: ')[1])).toEqual([
    '-old.log, .env, dist/ (6 files), out/results.csv',
    'lib/data',
  ]);
  expect(lab.read(join(dir, 'worktrees/agent-2/out/results.csv'))).toBe('1,2\n');
});

test('work that fails verify is refused unless forced, by a report on the base as it is now', async () => {
  const lab = await openQuickLab();
  const github = addRemote(lab);
  const runs = join(lab.dir, 'runs');
  const verifyCommand = `echo >> ${runs}; ! cat ${lab.dir}/full 2>/dev/null && { test ! -e a || test ! -e clash; }`;
  const team = await storeTeam(lab, { workers: 1, verifyCommand, autoPr: true }, github.env);
  const merge = () => team.merge({ delete: false });
  const refusal = () => failureOf(merge());
  const refused = { status: 3, stderr: expect.stringContaining('nothing was merged: verify failed') };
  await team.accept('a', 1, { a: 'a\n' });
  await team.task('b', { status: 'blocked', reason: 'which one?' });
  expect((await team.finalize()).verify_status).toBe('pass');

  const base = team.commit(0, { clash: 'main\n' });
  expect([await refusal(), await refusal()]).toMatchObject([refused, refused]);
  // The first report ran the work and the base. The new base ran once, and the failure twice for its task and for the report.
  expect([lab.git('rev-parse', 'main'), lab.read(runs).length]).toEqual([base, 7]);
  expect(JSON.parse(team.read('shared/finalize-report.json')).verify_status).toBe('fail');

  asOwner(lab, 'git mv clash mended; git commit -qm Mend; echo No space left on device > ../full');
  expect(await refusal()).toMatchObject(refused);
  rmSync(join(lab.dir, 'full'));
  expect(await merge()).toMatchObject({
    commits: 1,
    left: [{ id: 'b', status: 'blocked' }],
    warnings: ['The team has 1 unfinished task: b "Do b" (blocked).'],
  });

  await skipTask(team.ctx, { id: 'b' });
  await team.accept('c', 1, { c: 'c\n' });
  expect([(await merge()).commits, github.creations()]).toEqual([1, []]);

  await team.accept('d', 1, { clash: 'worker\n' });
  await archiveSwarm(team.ctx, 't');
  expect([(await lab.json('status')).agents, (await lab.json('swarm', 'status')).teams]).toEqual([[], []]);
  expect([await refusal(), existsSync(team.dir)]).toMatchObject([refused, false]);
  expect(await lab.json('swarm', 'merge-worktrees', 't', '--no-delete', '--force')).toMatchObject({
    commits: 1,
    warnings: ['Verify failed on this work.'],
  });
});
