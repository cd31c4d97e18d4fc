import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { cacheDir } from '../../src/agents/sandbox/caches.ts';
import { changeSettings, getTeam } from '../../src/store/teams.ts';
import { storeNewTeam } from '../../src/swarm/team/create.ts';
import { workspaceOf } from '../../src/swarm/workspace/index.ts';
import { discardFolder } from '../../src/swarm/workspace/isolated/removal.ts';
import { privatePath } from '../../src/swarm/workspace/layout.ts';
import { drawTeam } from '../support/new-team.ts';
import { refsOf, teamToPrune } from '../support/pruning.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const MB = 'x'.repeat(1_000_000);
const rare = { tags: 'rare' };
const run = (lab, command: string) => execFileSync('sh', ['-ec', command], { env: lab.env, stdio: 'pipe' });

test('a merged team leaves only its report and log, and the commands on it still answer', {
  tags: 'long',
}, async () => {
  const { lab, base, ...team } = await teamToPrune({}, (lab) => lab.write('.git/info/exclude', 'node_modules\n'));
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge({ delete: false, squash: true });
  expect(await lab.ok('prune')).toContain('nothing to prune');
  const dir = await team.archive();
  const outside = join(lab.dir, 'outside/file');
  const junk = [
    join(team.clone(1), 'node_modules/big'),
    join(dir, 'scratch/final/big'),
    // As a kill in the middle of a deletion leaves it.
    join(dir, '.deleting/big'),
    privatePath(lab.home, 't', 'installed/big'),
    join(cacheDir(lab.home, lab.repo, 'agents'), 'go/big'),
  ];
  for (const file of [...junk, outside]) lab.write(file, MB);
  for (const file of junk) symlinkSync(dirname(outside), join(dirname(file), 'link'));
  // As Go leaves its modules.
  for (const file of junk) chmodSync(dirname(file), 0o500);

  expect(await lab.apart.ok('prune', '--dry-run')).toMatch(/Would remove the branch t-agent-1\n.*Would free 5\.\d MB/s);
  const pruned = await team.prune();
  expect([pruned.kept, Math.floor(pruned.freedBytes / 1e6)]).toEqual([[], 5]);
  expect([...junk, outside].filter(existsSync)).toEqual([outside]);
  expect(team.names()).toEqual([`refs/heads/${base}`]);
  expect(['shared/finalize-report.md', 'watchdog.log'].map(team.has)).toEqual([true, true]);

  expect(await lab.ok('task', 'diff', 'a', '--team', 't')).toContain('+a');
  team.collectGarbage();
  expect(await lab.ok('swarm', 'status', 't')).toContain('archived');
  expect(await lab.ok('swarm', 'review', 't')).toMatch(/merged.*was\s+pruned/s);
  expect(await lab.ok('swarm', 'merge-worktrees', 't')).toContain('already has all the accepted work');
  for (const words of ['task diff a --team t', 'task drop a --team t', 'swarm pr t'])
    expect(await lab.drover(words.split(' '))).toMatchObject({
      status: 3,
      stderr: expect.stringMatching(/was pruned once its work was on/),
    });
  expect([await lab.ok('prune'), team.names()]).toEqual([expect.stringContaining('nothing'), [`refs/heads/${base}`]]);
});

test('accepted work that only refs hold is kept, and can still be merged', { tags: 'long' }, async () => {
  const { lab, base, ...team } = await teamToPrune({ workers: 2 });
  await team.accept('a', 1, { a: 'a\n' });
  await team.archive();
  rmSync(team.clone(1), { recursive: true });
  lab.git('update-ref', '-d', 'refs/heads/t-agent-1');
  const held = refsOf(lab).filter((ref) => ref.startsWith('refs/drover'));

  const { kept, removed } = await team.prune();
  expect(removed.map(({ what }) => what)).toEqual([team.clone(2), 't-agent-2']);
  expect(kept).toMatchObject([{ kind: 'refs', merge: 'drover swarm merge-worktrees t' }]);
  expect(refsOf(lab)).toEqual(expect.arrayContaining(held));
  team.collectGarbage();
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect([lab.read('a'), (await team.prune()).kept, team.names()]).toEqual(['a\n', [], [`refs/heads/${base}`]]);
});

test('what holds work stays whole, and each command that is shown lets it go', rare, async () => {
  const { lab, base, ...team } = await teamToPrune({ workers: 5 }, (lab) => {
    lab.write('.git/info/exclude', '*.csv\n');
    lab.git('branch', 'side', lab.git('commit-tree', '-m', 'Side', '-p', 'HEAD', 'HEAD^{tree}'));
  });
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge({ delete: false });
  await team.task('b', { status: 'blocked' });
  lab.git('branch', 't-agent-1-unfinished-7', team.commit(4, { b: 'b\n' }));
  lab.git('update-ref', 'refs/drover/t/attempt-8', team.commit(4, { c: 'c\n' }));
  lab.git('-C', team.worktree(4), 'reset', '--quiet', '--hard', 'HEAD~2');
  await team.archive();
  lab.write(join(team.clone(1), 'a'), 'stashed\n');
  lab.git('-C', team.clone(1), 'stash', '--quiet');
  lab.write(join(team.clone(2), 'notes'), 'mine\n');
  lab.write(join(team.clone(3), 'results.csv'), '1\n');
  lab.git('branch', '--force', 't-agent-4', lab.git('commit-tree', '-m', 'Mine', '-p', 'HEAD', 'HEAD^{tree}'));
  lab.git('switch', '--quiet', 't-agent-5');

  const { kept } = await team.prune();
  expect(kept.map(({ what, why }) => `${basename(what)}: ${why}`)).toEqual([
    'agent-1: it has a stash',
    'agent-2: it has uncommitted work: notes',
    'agent-3: it has ignored files that the set-up did not make: results.csv',
    ...[1, 2, 3].map((slot) => `t-agent-${slot}: it goes with its workspace`),
    't-agent-4: it has commits that are not merged',
    't-agent-5: it is checked out',
    't-agent-1-unfinished-7: it has commits that are not merged',
    '*: a workspace that is kept borrows their commits',
  ]);
  lab.git('branch', '-D', 'side');
  team.collectGarbage();
  for (const slot of [1, 2, 3]) lab.git('-C', team.clone(slot), 'fsck', '--no-dangling');

  const follow = (items) => {
    for (const { command } of items) run(lab, command.replace(/(^| && )drover prune$/, '$1:'));
  };
  follow(kept);
  const later = (await team.prune()).kept;
  expect(later).toMatchObject([{ what: '1 ref of refs/drover/t/*', why: 'they may hold work of an unfinished task' }]);
  follow(later);
  expect([(await team.prune()).kept, team.names()]).toEqual([[], [`refs/heads/${base}`]]);
});

test('a task that was dropped goes with the rest, but a drop that is not merged stays', rare, async () => {
  const { lab, base, ...team } = await teamToPrune({ workers: 2 });
  await team.accept('a', 1, { a: 'a\n' });
  await team.accept('b', 2, { b: 'b\n' });
  await team.merge({ delete: false, squash: true });
  await team.archive();
  await lab.ok('task', 'drop', 'b', '--team', 't');
  expect((await team.prune()).kept).toMatchObject([{ why: "the team's work is not merged" }]);
  await lab.ok('swarm', 'merge-worktrees', 't');
  expect([(await team.prune()).kept, team.names()]).toEqual([[], [`refs/heads/${base}`]]);
});

test('a live team of the same name, or of a longer one, is left alone', rare, async () => {
  const { lab, ctx, ...team } = await teamToPrune();
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge({ delete: false });
  const renamed = basename(await team.archive());
  for (const name of ['t', 't-2']) {
    const blueprint = await drawTeam(lab, ctx, { workers: 1, name });
    await storeNewTeam(ctx, blueprint);
    for (const member of blueprint.members) await workspaceOf(blueprint.team).make(ctx, blueprint.team, member);
  }
  const cache = cacheDir(lab.home, lab.repo, 'agents');
  mkdirSync(cache, { recursive: true });
  const live = refsOf(lab).filter((ref) => !ref.includes(renamed));
  expect((await team.prune()).kept).toEqual([]);
  expect([refsOf(lab), ...[team.clone(1), team.worktree(1), cache].map(existsSync)]).toEqual([live, false, true, true]);
});

test('so is one of the same name in another drover home', rare, async () => {
  const { lab, ctx, ...team } = await teamToPrune();
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge();
  await team.archive();
  const elsewhere = { ...ctx, home: { ...ctx.home, dir: join(lab.dir, 'other'), id: 'abcd1234' } };
  const theirs = { ...(await getTeam(lab.db, 't')), baseCommit: lab.git('rev-parse', 'HEAD') };
  const spec = { ...theirs.settings.member, cwd: join(lab.dir, 'other/swarm/t/worktrees/agent-1') };
  await workspaceOf(theirs).make(elsewhere, theirs, { name: 't-agent-1', spec, slot: 1 });
  const before = refsOf(lab);
  expect((await team.prune()).kept).toMatchObject([{ why: expect.stringMatching(/another drover home/) }]);
  expect(refsOf(lab)).toEqual(before);

  // Nor are they renamed with the archived team, or deleted with this home's last clone.
  await expect(drawTeam(lab, ctx)).rejects.toThrow('another drover home');
  await discardFolder(ctx, theirs, team.worktree(1));
  expect(refsOf(lab)).toEqual(before);
  await discardFolder(elsewhere, theirs, spec.cwd);
  expect(lab.git('for-each-ref', 'refs/drover/t/kept', 'refs/drover/t/borrowed')).toBe('');
});

test('the clones of a repository that has moved stay until it is found again', rare, async () => {
  const { lab, ...team } = await teamToPrune();
  await team.archive();
  renameSync(lab.repo, `${lab.repo}-moved`);
  const { stdout } = await lab.drover(['prune'], { cwd: lab.dir });
  expect([stdout, existsSync(team.clone(1))]).toEqual([expect.stringContaining('ln -s NEW_PLACE'), true]);
  symlinkSync(`${lab.repo}-moved`, lab.repo);
  expect([(await team.prune()).kept, existsSync(team.clone(1))]).toEqual([[], false]);
});

test('linked worktrees of the first release go too, unless they are locked', rare, async () => {
  const { lab, base, ...team } = await teamToPrune({ linked: true, workers: 3 });
  await team.accept('a', 1, { a: 'a\n' });
  await team.merge({ delete: false });
  const dir = await team.archive();
  lab.git('worktree', 'lock', team.clone(2));
  // A prune was killed between moving this one aside and telling git.
  renameSync(team.clone(3), join(dir, '.deleting'));
  expect((await team.prune()).kept.map(({ why }) => why)).toEqual([
    'it is locked, with `git worktree lock`',
    'it goes with its workspace',
    'a workspace that is kept borrows their commits',
  ]);
  lab.git('worktree', 'unlock', team.clone(2));
  await team.prune();
  expect([team.names(), lab.git('worktree', 'list').split('\n').length]).toEqual([[`refs/heads/${base}`], 1]);
});

test(
  'the work of a team that was taken over is its branches, and the other files in its folder stay',
  rare,
  async () => {
    const { lab, base, ...team } = await teamToPrune({ linked: true, workers: 2 });
    const dir = join(lab.dir, 'ainb/t');
    lab.write(join(team.dir, 'review/notes'), 'theirs\n');
    for (const slot of [1, 2]) team.commit(slot, { [slot]: 'work\n' });
    mkdirSync(dirname(dir));
    renameSync(team.dir, dir);
    symlinkSync(dir, team.dir);
    lab.git('worktree', 'repair', ...[1, 2].map((slot) => join(dir, `worktrees/agent-${slot}`)));
    await changeSettings(lab.db, 't', { takenOver: { dir, branches: ['t-agent-1', 't-agent-2'] } });
    await team.archive();
    lab.git('merge', '--quiet', 't-agent-1');
    expect((await team.prune()).kept.map(({ what }) => what)).toEqual([team.clone(2), 't-agent-2']);
    await lab.ok('swarm', 'merge-worktrees', 't', '--no-delete');
    await team.prune();
    expect([team.names(), team.has('review/notes')]).toEqual([[`refs/heads/${base}`], true]);
  },
);

test("a shared checkout's copies stay while they may be the only ones", async () => {
  const { lab, ctx, ...team } = await teamToPrune({ isolation: 'shared' });
  lab.write('.git/info/exclude', '.env\n');
  lab.write('.env', 'KEY=1\n');
  lab.write('draft', 'mine\n');
  const stored = await getTeam(lab.db, 't');
  await workspaceOf(stored).prepare(ctx, stored);
  await team.archive();
  lab.write('.env', 'KEY=2\n');
  expect((await team.prune()).kept).toMatchObject([
    { why: 'it may be the only copy of your ignored files: .env' },
    { what: 'refs/drover/t/checkout' },
  ]);
  lab.write('.env', 'KEY=1\n');
  lab.git('add', 'draft');
  lab.git('commit', '--quiet', '-m', 'Mine');
  expect([(await team.prune()).kept, readdirSync(join(lab.home.dir, 'saved'))]).toEqual([[], []]);
});

test('the workspace of an agent that was removed goes once its work is merged', rare, async () => {
  const lab = await openQuickLab();
  await lab.spawn('api', '--worktree');
  const { cwd } = await lab.status('api');
  await lab.ok('stop', 'api');
  expect(await lab.ok('prune')).toContain('nothing to prune');
  lab.git('-C', cwd, 'commit', '--quiet', '--allow-empty', '-m', 'Work');
  await lab.ok('rm', 'api');
  const [kept] = (await lab.json('prune')).kept;
  expect(kept).toMatchObject({ what: cwd, why: 'it has commits that are not merged' });
  run(lab, kept.merge);
  const [before, dry] = [refsOf(lab), await lab.json('prune', '--dry-run')];
  expect([refsOf(lab), existsSync(cwd)]).toEqual([before, true]);
  expect(await lab.json('prune')).toEqual({ ...dry, dryRun: false });
  expect([dry.removed.map(({ what }) => what), refsOf(lab).length, existsSync(cwd)]).toEqual([[cwd, 'api'], 1, false]);
});
