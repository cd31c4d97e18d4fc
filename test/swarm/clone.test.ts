import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { finishTask } from '../../src/swarm/gates/done.ts';
import { syncTask } from '../../src/swarm/tasks/sync.ts';
import { addTask } from '../../src/swarm/team/edit-tasks.ts';
import { shutdownSwarm } from '../../src/swarm/team/shutdown.ts';
import { cloneSettings } from '../../src/swarm/workspace/isolated/clone.ts';
import { failureOf } from '../support/failure.ts';
import { handIn } from '../support/hand-in.ts';
import { eventually, openLab } from '../support/lab.ts';
import { addSubmodules, asOwner, COMMIT_ALL } from '../support/projects.ts';
import { stepTeam } from '../support/stored-team.ts';
import { commit, DONE, ending, SYNC, workers } from '../support/workers.ts';

test("a clone of a linked worktree has the owner's refs, settings and hooks, no login, and outlasts their gc", async () => {
  const lab = await openLab();
  asOwner(
    lab,
    `mv repo first; cd first; git worktree add -qb work ../repo; cd ../repo
    git tag -am Release v1
    side=$(git commit-tree -p HEAD -m Side HEAD^{tree}); git tag -am Side side $side
    git remote add origin https://me:hunter2@example.invalid/r.git; git remote add near ../near
    git update-ref refs/remotes/origin/topic $(git commit-tree -p HEAD -m Topic HEAD^{tree})
    git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/topic
    git config http.extraHeader 'Authorization: hunter2'; git config commit.gpgsign true
    git config filter.up.clean 'tr "a-z" "A-Z"'
    echo '*.up filter=up' > ../first/.git/info/attributes; echo private > ../first/.git/info/exclude
    printf '[user]\\nemail = me@work\\n' > ~/work; git config --global 'includeIf.gitdir:**/first/.path' '~/work'`,
    lab.dir,
  );
  lab.write('../first/.git/hooks/commit-msg', '#!/bin/sh\necho Hooked > "$1"\n', 0o755);
  const { shell, worktree } = await stepTeam(lab, [], { workers: 1 });

  shell(1, `echo x > a.up; echo x > private; ${COMMIT_ALL}`);
  expect(shell(1, "git show --format='%ae %s' --name-only; git show HEAD:a.up")).toBe('me@work Hooked\n\na.up\nX');
  expect(shell(1, 'git remote get-url origin; git remote get-url near')).toBe(
    `https://example.invalid/r.git\n${lab.dir}/near`,
  );
  expect(lab.read(join(worktree(1), '.git/config'))).not.toContain('hunter2');

  asOwner(
    lab,
    `git tag -d v1 side; git remote remove origin; git reflog expire --expire=now --all; git gc -q --prune=now`,
  );
  expect(shell(1, 'git fsck --no-dangling; git describe work; git log -1 --format=%s origin; git describe side')).toBe(
    'v1\nTopic\nside',
  );
});

test.for([
  ['sha256', `git init -qb main --object-format=sha256 repo; cd repo; cp -R ../source/in .; ${COMMIT_ALL}`],
  ['shallow', 'git clone -q --depth 1 "file://$PWD/source" repo'],
  [
    'sparse, partial',
    'git clone -q --filter=blob:none --sparse "file://$PWD/source" repo; git -C repo sparse-checkout set in',
  ],
])('work in a %s repository is merged', { tags: 'rare' }, async ([kind, make]) => {
  const lab = await openLab();
  asOwner(
    lab,
    `mkdir in out; echo 1 > in/file; echo 2 > out/file; ${COMMIT_ALL}; git config uploadpack.allowFilter true
    cd ..; mv repo source; ${make}; rm -rf '${lab.dir}/source'`,
  );
  const { begin, shell, stop, finalize, merge } = await stepTeam(lab, ['a', 'b'], {
    workers: 2,
    verifyCommand: 'test -f in/a -a -f in/b',
  });
  await begin();
  expect(shell(1, 'ls; git log --format=%s'), kind).toBe(asOwner(lab, 'ls; git log --format=%s'));
  for (const [index, id] of ['a', 'b'].entries()) {
    shell(index + 1, `echo ${id} > in/${id}; ${COMMIT_ALL}`);
    await handIn(lab, id);
  }
  await stop();
  expect(await finalize()).toMatchObject({ ok: true, verify_status: 'pass' });
  expect(await merge()).toMatchObject({ commits: 2, kept: [] });
  expect(lab.git('for-each-ref', 'refs/drover/t/kept', 'refs/drover/t/borrowed')).toBe('');
});

test("a worker's branch follows its clone, but not over the owner's commit or under their checkout", async () => {
  const lab = await openLab();
  const { ctx, shell } = await stepTeam(lab, [], { verifyCommand: null });
  const mine = lab.git('commit-tree', '-p', 'main', '-m', 'Mine', 'main^{tree}');
  lab.git('branch', '--force', 't-agent-2', mine);
  lab.git('switch', '--quiet', 't-agent-3');
  const [one, two, three] = [1, 2, 3].map((slot) => shell(slot, `touch ${slot}; ${COMMIT_ALL}; git rev-parse HEAD`));
  await shutdownSwarm(ctx, 't');
  const branches = ['1', '2', '2-unfinished-0', '3', '3-unfinished-0'].map((end) => `t-agent-${end}`);
  expect(lab.git('rev-parse', ...branches).split('\n')).toEqual([one, mine, two, lab.git('rev-parse', 'main'), three]);
});

test('a clone is kept for a stash or another branch, and one without its .git is not taken for the folder around it', async () => {
  const lab = await openLab();
  const { shell, worktree, finalize, merge } = await stepTeam(lab, [], { verifyCommand: null });
  shell(1, 'touch a; git stash -qu');
  shell(2, `git switch -qc idea; touch b; ${COMMIT_ALL}; git switch -q -`);
  shell(3, 'rm -rf .git; touch c');
  asOwner(lab, "git init -q; echo '*' > .git/info/exclude; git commit -qm Dotfiles --allow-empty", lab.home.dir);
  expect((await finalize()).uncommitted).toMatchObject([{ path: worktree(3) }]);
  expect((await merge()).kept.slice(0, 3)).toEqual([
    { what: worktree(1), why: 'it has a stash' },
    { what: worktree(2), why: expect.stringContaining('on another branch') },
    { what: worktree(3), why: expect.stringContaining('could not be read') },
  ]);
});

test("a clone that hides part of its history puts no broken ref in the owner's repository", async () => {
  const lab = await openLab();
  const { ctx, begin, shell } = await stepTeam(lab, ['a'], { workers: 1 });
  await begin();
  shell(1, `touch a; ${COMMIT_ALL}; touch b; ${COMMIT_ALL}; git rev-parse HEAD > .git/shallow`);
  expect((await failureOf(finishTask(ctx, { id: 'a' }, {}))).status).toBe(1);
  expect(lab.git('log', '--all', '--format=%s')).toBe('Start');
});

test('a team of linked worktrees, as the first release made, syncs, hands in and saves', async () => {
  const lab = await openLab();
  const { ctx, begin, shell, park } = await stepTeam(lab, ['a', 'b'], { workers: 2, linked: true });
  await begin();
  const head = shell(1, `touch a; ${COMMIT_ALL}; git rev-parse HEAD`);
  await handIn(lab, 'a');
  await syncTask(ctx, { id: 'b' });
  shell(2, 'test -f a; touch b');
  expect(lab.git('ls-tree', '--name-only', `${await park('b')}`)).toBe('a\nb');
  expect(lab.git('rev-parse', 't-agent-1', 't-agent-2')).toBe(`${head}\n${head}`);
});

test("submodules come from the owner's copies, follow a sync, and lose no work of a worker's", {
  tags: 'rare',
}, async () => {
  const lab = await openLab();
  const lib = addSubmodules(lab);
  const newer = lib.advance('two');
  asOwner(lab, 'git -C lib fetch -q; rm -rf ../lib ../deep; git config --global submodule.recurse true');
  const verifyCommand = 'grep two lib/file && grep deep lib/deep/file';
  const { ctx, begin, shell, park, stop, worktree, finalize, merge } = await stepTeam(lab, ['a', 'b', 'c'], {
    verifyCommand,
  });
  await begin();
  shell(1, `git -C lib update-ref refs/remotes/origin/main ${newer}; git -C lib checkout -q ${newer}; ${COMMIT_ALL}`);
  await handIn(lab, 'a');
  await syncTask(ctx, { id: 'b' });
  expect(shell(2, 'cat lib/file lib/deep/file; git status --short')).toBe('two\ndeep');

  shell(2, `(cd lib; echo mine > file; ${COMMIT_ALL}); ${COMMIT_ALL}`);
  const refused = await failureOf(finishTask(ctx, { id: 'b' }, {}));
  expect(refused).toMatchObject({ status: 3, stderr: expect.stringContaining('the submodule lib') });
  shell(2, 'git reset -q --hard HEAD^');

  shell(3, 'echo edited > lib/file');
  await park('c');
  for (const title of ['Another', 'And another']) await addTask(ctx, 't', { title });
  await begin();
  expect(shell(3, 'cat lib/file; git status --short; git -C lib show stash:file')).toBe('two\nedited');

  await stop();
  await shutdownSwarm(ctx, 't');
  expect((await finalize()).verify_status).toBe('pass');
  const { kept, deleted } = await merge();
  expect(deleted.worktrees).toEqual([worktree(1)]);
  expect(kept).toContainEqual({ what: worktree(2), why: 'it has commits or a stash in a submodule' });
});

test("in a package of a monorepo, work and verify run there, set-up at the lockfile, and husky's hooks for workers", {
  tags: 'rare',
}, async () => {
  const { script } = workers({
    a: ({ turn }) => `${SYNC}; echo ${turn === 1 ? 'broken' : 'fine'} > a; ${COMMIT_ALL}; ${DONE}`,
  });
  const lab = await openLab({ script });
  const prepare = 'git config core.hooksPath .husky/_ && mkdir -p .husky/_ && cp .husky/commit-msg .husky/_';
  const root = { name: 'root', workspaces: ['packages/*'], scripts: { prepare, test: 'true' } };
  const web = { name: 'web', version: '1.0.0', scripts: { test: 'test -e ../../node_modules/web && ! grep broken a' } };
  lab.write('package.json', JSON.stringify(root));
  lab.write('packages/web/package.json', JSON.stringify(web));
  lab.write('.husky/commit-msg', '#!/bin/sh\necho Hooked > "$1"\n', 0o755);
  lab.write('.gitignore', 'node_modules\n.husky/_\n');
  lab.write('.npmrc', 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n');
  asOwner(lab, `npm install --package-lock-only --ignore-scripts; ${COMMIT_ALL}; mkdir packages/new`);
  const config = lab.read('.git/config');

  await expect(lab.swarm('- [ ] a', '--cwd', 'packages/new')).rejects.toThrow('no such folder');
  expect(await lab.swarm('- [ ] a', '--agents', '1', '--cwd', 'packages/web')).toContain('the folder packages/web');
  const { status, report } = await ending(lab);
  expect([status, report.verify_status]).toEqual([0, 'pass']);
  expect(lab.git('show', 't-agent-1:packages/web/a')).toBe('fine');
  expect(lab.git('log', '--format=%s', 'main..t-agent-1')).toBe('Hooked\nHooked');
  expect(lab.read('.git/config')).toBe(config);

  const [dir, { repo }] = [join(lab.home.dir, 'swarm/t'), lab];
  const read = [join(lab.dir, 'plan.md'), join(dir, 'shared')];
  expect((await getAgent(lab.db, 't-leader')).spec.workplace).toEqual({ kind: 'reader', root: repo, repo, read });
  expect((await getAgent(lab.db, 't-agent-1')).spec).toMatchObject({
    cwd: join(dir, 'worktrees/agent-1/packages/web'),
    workplace: { kind: 'clone', root: join(dir, 'worktrees/agent-1'), repo, read },
  });
  expect(existsSync(join(repo, 'node_modules'))).toBe(false);
});

test('hooks that the owner has generated run for workers with no set-up', async () => {
  const lab = await openLab();
  lab.write('.husky/_/.gitignore', '*\n');
  lab.write('.husky/_/pre-commit', '#!/bin/sh\necho the hook refuses >&2; exit 1\n', 0o755);
  lab.git('config', 'core.hooksPath', '.husky/_');
  const { shell } = await stepTeam(lab, [], { workers: 1 });
  expect(() => shell(1, `touch a; ${COMMIT_ALL}`)).toThrow('the hook refuses');

  lab.git('config', 'core.hooksPath', join(lab.repo, '.husky/_'));
  expect(await cloneSettings(lab.repo, lab.env)).toContainEqual(['core.hookspath', '.husky/_']);
});

test("a worker's commits reach the owner's repository before it hands them in, and a change in the checkout is noticed", {
  tags: 'rare',
}, async () => {
  const { script } = workers({ slow: () => `${commit('a.txt')}; sleep 600` });
  const lab = await openLab({ script, timings: { tick: '300ms' } });
  await lab.swarm('- [ ] slow\n', '--agents', '1', '--no-leader', '--tick', '5m');
  await eventually(() => expect(lab.git('log', '-1', '--format=%s', 't-agent-1')).toBe('Write a.txt'));
  lab.write('new', '');
  expect(await lab.journalled('checkout-changed')).toMatchObject({ alert: true, detail: { changed: ['new'] } });
});
