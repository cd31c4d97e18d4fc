// @module-tag long
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { defaultSpec } from '../../src/agents/launch/spec.ts';
import { getTask } from '../../src/store/tasks.ts';
import { getTeam } from '../../src/store/teams.ts';
import { apply } from '../../src/swarm/tasks/apply.ts';
import { finishRelease } from '../../src/swarm/tasks/release.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { retryTask } from '../../src/swarm/team/planning.ts';
import { shutdownSwarm } from '../../src/swarm/team/shutdown.ts';
import { handIn } from '../support/hand-in.ts';
import { openLab } from '../support/lab.ts';
import { addSubmodules, asOwner, COMMIT_ALL, commitProject } from '../support/projects.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { stepTeam } from '../support/stored-team.ts';
import { ending, finish, workers } from '../support/workers.ts';

/** `c NAME [FILE]` commits that name, as the subject and as the content of a file, by default of the same name. */
const TOOLS = 'c() { for file; do :; done; echo "$1" > "$file"; git add -A; git commit -qm "$1"; }; ';
const THREE = 'c one; c two; c three';
/** Two commits on the worker's branch, and one on `rival` that conflicts with both. */
const RIVALS = 'git switch -qc rival; c theirs file; git switch -q -; c first file; c second file';

/** Three workers, who have the tasks a, b and c, unless `settings` asks for fewer. */
async function openTeam(lab, settings = {}) {
  const team = await stepTeam(lab, ['a', 'b', 'c'].slice(0, settings.workers), settings);
  await team.begin();
  const { ctx } = team;
  return {
    ...team,
    work: (slot, script) => team.shell(slot, TOOLS + script),
    done: (id) => handIn(lab, id),
    sync: (id) => syncTask(ctx, { id }),
    /** Blocks every task that is in hand, and gives each worker a new one. */
    async handOver() {
      for (const attempt of await team.attempts())
        await apply(ctx, lab.db, attempt, { kind: 'blocked', reason: 'Why?' });
      for (const attempt of await team.attempts()) await finishRelease(ctx, await getTeam(lab.db, 't'), attempt);
      for (const id of ['x', 'y', 'z']) await team.task(id, { status: 'open' });
      await team.begin();
      expect((await lab.journal()).filter(({ alert, event }) => alert && event !== 'task-blocked')).toEqual([]);
      // `git status` names any operation that is under way.
      for (const slot of [1, 2, 3]) {
        expect(team.shell(slot, 'git status --ignore-submodules=none')).toBe(
          `On branch t-agent-${slot}\nnothing to commit, working tree clean`,
        );
      }
    },
    /** The saved branches in the owner's repository, each of which the log must name. */
    async saved(slot) {
      const listing = lab.git('branch', '--list', '--format=%(refname:short)', `t-agent-${slot}-unfinished-*`);
      const told = (await lab.journal()).filter(({ event }) => event === 'work-saved').map(({ text }) => text);
      for (const branch of listing.split('\n').filter(Boolean)) expect(told.join('\n')).toContain(branch);
      return listing.replaceAll(`t-agent-${slot}-unfinished-`, '').split('\n').filter(Boolean);
    },
    files: (branch) => lab.git('ls-tree', '-r', '--name-only', `t-agent-${branch[0]}-unfinished-${branch}`).split('\n'),
    show: (what) => lab.git('show', `t-agent-${what[0]}-unfinished-${what}`),
  };
}

test('commits outlast a detached HEAD, a bisect and a branch with no commit, and are not handed in by halves', async () => {
  const lab = await openLab();
  const member = { ...defaultSpec(lab.repo, {}), permissions: 'sandbox' };
  const { work, done, sync, handOver, saved, files } = await openTeam(lab, { member });
  work(1, `${THREE}; git checkout -q HEAD~2; c four`);
  work(2, `${THREE}; git bisect start HEAD HEAD~3`);
  work(3, `${THREE}; git checkout -q --orphan fresh; echo x > loose`);
  await expect(done('a')).rejects.toThrow('t-agent-1 has commits that are not checked out');
  await expect(sync('a')).rejects.toThrow('t-agent-1 has commits that are not checked out');
  await expect(done('b')).rejects.toThrow('a bisect is under way');
  work(1, 'echo x > loose');

  await handOver();
  expect([await saved(1), await saved(2), await saved(3)]).toEqual([['1'], ['2'], ['3']]);
  expect(files('1')).toEqual(['four', 'loose', 'one', 'three', 'two']);
  expect(files('2')).toEqual(['one', 'three', 'two']);
  expect(files('3')).toEqual(['loose', 'one', 'three', 'two']);

  // Nothing is left behind here, so it may be handed in.
  work(1, 'git switch -q --detach; c five');
  expect((await done('x')).commits).toHaveLength(1);
});

test('a stopped rebase, cherry-pick or am is saved with all that it held, and cannot be handed in', async () => {
  const lab = await openLab();
  commitProject(lab, { file: 'base', tracked: 'base' });
  const { work, done, sync, handOver, saved, show } = await openTeam(lab);
  work(1, `${RIVALS}; echo unstaged > tracked; ! git rebase --autostash rival; c resolved file`);
  work(
    2,
    `${RIVALS}; git switch -q rival; c later; git switch -q -; ! git cherry-pick main..rival; git branch -D rival`,
  );
  work(3, 'c first file; c mailed; git format-patch --stdout -2 > .git/mail; git reset -q --hard main; c other file');
  work(3, '! git am < .git/mail; rm .git/mail');
  await expect(done('a')).rejects.toThrow('a rebase is under way');
  await expect(sync('a')).rejects.toThrow('a rebase is under way');
  await expect(done('b')).rejects.toThrow('a cherry-pick is under way');
  await expect(done('c')).rejects.toThrow('a `git am` is under way');

  await handOver();
  const [, , stash] = await saved(1);
  expect([show('1:file'), show('1-head:file'), show(`${stash}:tracked`)]).toEqual(['second', 'resolved', 'unstaged']);
  expect(show('2:file')).toMatch(/second[\s\S]*theirs/);
  expect(lab.git('log', '--format=%s', '--branches=t-agent-2-unfinished-*')).toContain('later');
  expect([await saved(3), show('3-patches:0002')]).toEqual([['3', '3-patches'], expect.stringContaining('+mailed')]);
});

test("stashes, other branches and staged files are saved once, and the owner's branches never", async () => {
  const lab = await openLab();
  lab.git('branch', 'owners', lab.git('commit-tree', '-p', 'main', '-m', 'Mine', 'main^{tree}'));
  const { work, done, sync, handOver, saved, show, files, begin, ctx } = await openTeam(lab);
  work(1, 'echo 1 > old; git stash -qu; echo 2 > new; git add new; git stash -q; git switch -qc my/idea; c idea');
  work(1, 'git switch -q --detach main; c tagged; git tag -am Tag v2; git switch -q --detach main; c left');
  work(1, 'git switch -q t-agent-1; echo staged > both; git add both; echo edited > both');
  work(2, 'git switch -q owners');
  work(3, 'echo 3 > forgotten; git stash -qu; git switch -q --detach; c fine');
  await done('c');

  await handOver();
  const names = await saved(1);
  expect(names.map((name) => name.replace(/-[0-9a-f]{7}$/, ''))).toEqual(
    ['', '-head', '-my-idea', '-staged', '-stash', '-stash', '-v2'].map((end) => `1${end}`),
  );
  expect([files('1'), show('1:both'), show('1-staged:both')]).toEqual([['both'], 'edited', 'staged']);
  expect(lab.git('log', '--format=', '--name-only', '--branches=t-agent-1-*').split(/\n+/)).toEqual(
    expect.arrayContaining(['old', 'new', 'idea', 'tagged', 'left']),
  );
  expect(await saved(2)).toEqual([]);
  expect(show(`${(await saved(3))[0]}^3:forgotten`)).toBe('3');

  // Another worker takes the task on, and can reach what was not merged for it.
  work(2, 'c y');
  await done('y');
  await retryTask(ctx, { id: 'a' }, undefined);
  await begin();
  expect((await sync('a')).unmerged).toEqual(names.slice(1).map((name) => `t-agent-1-unfinished-${name}`));
  expect(work(2, 'cat both; git show t-agent-1-unfinished-1-my-idea:idea')).toBe('edited\nidea');

  // A shutdown saves what a worker with no task has left, and nothing a second time.
  work(3, 'c z');
  await done('z');
  work(3, 'echo late > late');
  await lab.db.updateTable('agents').set({ wanted: 'stopped', state: 'stopped' }).execute();
  await shutdownSwarm(ctx, 't');
  expect(await saved(1)).toEqual(names);
  expect(lab.git('show', 't-agent-3-unfinished-6:late')).toBe('late');
});

test('work in a submodule is sent back with the reason, and saved at a hand-over', async () => {
  const lab = await openLab();
  addSubmodules(lab);
  asOwner(lab, `git config submodule.recurse true; git config -f .gitmodules submodule.lib.ignore all`);
  asOwner(lab, COMMIT_ALL);
  const { work, done, sync, handOver, saved, show, begin, ctx } = await openTeam(lab);
  work(1, 'c a; echo edited > lib/file; echo deeper > lib/deep/file');
  work(
    2,
    '(cd lib; c committed; git switch -qc rival; c theirs file; git checkout -q -; c ours file; ! git merge rival)',
  );
  work(3, '(cd lib; c inside); git add --force lib; c c');
  await expect(done('a')).rejects.toThrow('the submodule lib has changes');
  await expect(done('c')).rejects.toThrow('the submodule lib could not be checked out by anyone else');

  await handOver();
  expect(await saved(1)).toEqual(['1', '1-in-lib', '1-in-lib-deep']);
  expect([show('1-in-lib:file'), show('1-in-lib-deep:file')]).toEqual(['edited', 'deeper']);
  expect([await saved(2), show('2-in-lib:committed')]).toEqual([['2', '2-in-lib'], 'committed']);
  expect(show('3-in-lib:inside')).toBe('inside');
  for (const slot of [1, 2, 3]) expect(work(slot, 'cat lib/file lib/deep/file')).toBe('one\ndeep');

  work(1, 'c x');
  await done('x');
  await retryTask(ctx, { id: 'c' }, undefined);
  await begin();
  await sync('c');
  expect(work(1, 'cat lib/inside')).toBe('inside');
  await expect(done('c')).rejects.toThrow('the submodule lib could not be checked out by anyone else');
});

test('a repository that a worker makes in its clone is sent back, and its files and commits are saved', async () => {
  const lab = await openLab();
  asOwner(lab, `git init -q public; cd public; touch file; ${COMMIT_ALL}`, lab.dir);
  asOwner(lab, 'git config --global protocol.file.allow always');
  const { work, done, handOver, saved, show, files } = await openTeam(lab);
  work(1, 'git init -q app; (cd app; c inner); c outer 2> /dev/null');
  await expect(done('a')).rejects.toThrow('app is a git repository of its own');
  work(1, 'git rm -q --cached app; git submodule -q add "$PWD/app" app; c listed');
  await expect(done('a')).rejects.toThrow('the submodule app could not be checked out by anyone else');
  work(1, 'git reset -q HEAD^; rm .gitmodules; echo loose > app/loose');

  work(2, `git init -q 'no commit'; echo x > 'no commit/new'; git clone -q --depth 1 'file://${lab.dir}/public' copy`);
  work(2, 'git worktree add -q .trees/side; echo y > .trees/side/wip; (cd copy; c patch)');

  work(3, `git submodule -q add '${lab.dir}/public' vendor; (cd vendor; c private); c vendored`);
  await expect(done('c')).rejects.toThrow('the submodule vendor could not be checked out by anyone else');
  work(3, 'git -C vendor checkout -q HEAD^; c public');
  expect((await done('c')).status).toBe('done');

  await handOver();
  expect([await saved(1), files('1')]).toEqual([
    ['1', '1-in-app'],
    ['app/inner', 'app/loose', 'listed', 'outer'],
  ]);
  expect([files('2'), show('2-in-copy:patch'), show('2-in-trees-side:wip')]).toEqual([['no commit/new'], 'patch', 'y']);
  expect((await getTask(lab.db, 't', 'b')).saved).toBe('t-agent-2-unfinished-2');
});

test('a worker that gets its task back finds all its commits, wherever it had left HEAD', async () => {
  const { work, park, begin, sync, done, ctx } = await openTeam(await openLab(), { workers: 1 });
  work(1, `${THREE}; git checkout -q HEAD~2`);
  await park('a');
  await retryTask(ctx, { id: 'a' }, undefined);
  await begin();
  await sync('a');
  expect((await done('a')).commits).toHaveLength(3);
});

test('a reset that a full disk cuts off is tried again, and spoils neither the saved work nor a retry of it', async () => {
  const lab = await openLab();
  // What git 2.39 says when it cannot write the index.
  const smudge = `test ! -e ${lab.dir}/full && cat || { echo 'write error. Out of diskspace' >&2; exit 1; }`;
  lab.git('config', 'filter.disk.smudge', smudge);
  asOwner(lab, 'git config filter.disk.clean cat; git config filter.disk.required true');
  commitProject(lab, { '.gitattributes': 'large filter=disk', large: 'base' });
  const { work, park, task, claim, start, begin, attempts, sync, files, ctx } = await openTeam(lab, { workers: 1 });
  work(1, 'c one; echo x > loose; echo changed > large');
  await park('a');
  await task('x', { status: 'open' });
  await claim();
  lab.write('../full', '');
  for (const _ of [1, 2]) await expect(start()).rejects.toThrow('Out of diskspace');
  expect(work(1, 'ls')).toBe('');
  expect(files('1')).toEqual(['.gitattributes', 'large', 'loose', 'one']);

  // The worker gets its old task back, and must not take the half-reset clone for its work.
  rmSync(join(lab.dir, 'full'));
  await apply(ctx, lab.db, (await attempts()).at(-1), { kind: 'skipped', reason: 'Not now' });
  await finishRelease(ctx, await getTeam(lab.db, 't'), (await attempts()).at(-1));
  await retryTask(ctx, { id: 'a' }, undefined);
  await begin();
  await sync('a');
  expect(work(1, 'cat one loose large; git status --short')).toBe('one\nx\nchanged');
});

test('what the owner had not committed outlasts a worker that shares the checkout, and they are told how to get it', async () => {
  const wreck = 'git reset -q --hard --recurse-submodules; git clean -qfd; git stash clear';
  const lab = await openQuickLab({ script: workers({ a: () => `${wreck}; ${finish('a')}` }).script });
  addSubmodules(lab);
  commitProject(lab, { edited: 'old' });
  asOwner(lab, 'echo stashed > edited; git stash -q; echo staged > edited; git add edited; echo mine > edited');
  asOwner(lab, 'mkdir notes; echo new > notes/new; echo inner > lib/deep/file');
  await lab.ok('hold');
  const before = lab.git('status', '--short');
  const flags = '--name t --provider scripted --isolation shared --no-leader --agents 1'.split(' ');
  const created = await lab.run('swarm', 'create', '--plan', lab.write('../plan.md', '- [ ] a'), ...flags);
  expect(lab.git('status', '--short')).toBe(before);
  await lab.ok('release');
  await ending(lab);
  expect(lab.git('status', '--short')).toBe('');
  expect((await lab.journalled('checkout-erased')).text).toContain('gone from: edited, notes/new.');

  const [, restore] = /To get one back: (.*) FILE/.exec(created.stderr);
  expect(asOwner(lab, `${restore} edited notes lib/deep/file; cat edited notes/new lib/deep/file`)).toBe(
    'mine\nnew\ninner',
  );
  expect(lab.git('show', 'refs/drover/t/checkout^:edited')).toBe('staged');
  expect(lab.git('show', 'refs/drover/t/checkout-stash-0:edited')).toBe('stashed');
});
