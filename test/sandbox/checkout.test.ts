import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openCheckout } from '../../src/agents/sandbox/checkout.ts';
import { eventually, openLab } from '../support/lab.ts';
import { addSubmodules } from '../support/projects.ts';
import { openShellLab } from './inside.ts';

async function checkoutLab(options = {}) {
  const lab = await openShellLab(options);
  lab.write('a.txt', 'a\n');
  lab.git('add', '.');
  lab.git('commit', '-qm', 'Add a');
  lab.git('branch', 'other');
  lab.git('tag', 'v1');
  lab.write('a.txt', 'stashed\n');
  lab.git('stash', '-q');
  return lab;
}

test("an agent in a checkout commits to its current branch, and follows the owner's commits and switches", async () => {
  const lab = await checkoutLab();
  await lab.spawn('a', '--permissions', 'sandbox');
  lab.write('staged.txt', "the owner's\n");
  lab.git('add', 'staged.txt');
  await lab.inside(
    'a',
    'echo b > "b é.txt"; git add "b é.txt"; git commit -m "Add b"; git rm a.txt; git commit -m "Drop a"',
  );
  await eventually(() => expect(lab.git('log', '--format=%s')).toBe('Drop a\nAdd b\nAdd a\nStart'));
  expect(lab.git('status', '--porcelain')).toBe('A  staged.txt');

  lab.git('switch', '-qc', 'next');
  lab.git('commit', '-qm', 'By the owner');
  // A drover command waits for the mirror.
  const seen = await lab.inside('a', 'drover status >/dev/null; git status --short --branch; git log -1 --format=%s');
  expect(seen).toBe('## next\nBy the owner');
  await lab.inside('a', 'git commit --amend -m Amended');
  await eventually(() => expect(lab.git('log', '-2', '--format=%s', 'next')).toBe('Amended\nDrop a'));
  expect(lab.git('log', '-1', '--format=%s', 'main')).toBe('Drop a');
  expect(lab.git('fsck', '--no-dangling')).toBe('');
});

test("it cannot change the owner's other refs, stash, config, hooks or objects, and its own work is kept", async () => {
  const lab = await checkoutLab();
  lab.git('config', 'core.hooksPath', '.husky/_');
  const state = () => [
    lab.git('show-ref').replace(/.* refs\/drover\/.*\n/g, ''),
    lab.git('stash', 'list'),
    lab.read('.git/config'),
  ];
  const before = state();
  await lab.spawn('a', '--permissions', 'sandbox');
  const refused = [
    'git config core.fsmonitor evil',
    'echo evil > .git/hooks/pre-commit',
    'mkdir -p .husky/_ && echo evil > .husky/_/pre-commit',
    'mv .husky .old',
    'mv .git .old',
  ];
  expect(await lab.succeeding('a', refused)).toEqual([]);
  await lab.inside(
    'a',
    `git stash drop; git tag -d v1; git switch other; git commit --allow-empty -m Elsewhere; git switch main
     echo mine > a.txt; git stash; drover status; echo /tmp > .git/commondir; rm -rf .git`,
  );
  expect(state()).toEqual(before);
  expect(existsSync(join(lab.repo, '.git/commondir'))).toBe(false);
  expect(lab.git('log', '-1', '--format=%s', 'refs/drover/a/kept/other')).toBe('Elsewhere');
  expect(lab.git('show', 'refs/drover/a/kept/stash:a.txt')).toBe('mine');
  expect(lab.git('fsck', '--no-dangling')).toBe('');

  await lab.ok('restart', 'a');
  expect(await lab.inside('a', 'git log -1 --format=%s')).toBe('Add a');
});

test("the owner's edit outlives an agent that stashed it under another entry, and the owner is told", async () => {
  // The alerts go out as the sandbox ends, and `stop` must not cut that short.
  const lab = await checkoutLab({ timings: { stop: '60s' } });
  await lab.spawn('a', '--permissions', 'sandbox');
  lab.write('a.txt', 'precious');
  await lab.inside('a', 'git stash; echo second > a.txt; git stash; echo popped > a.txt; git stash; git stash drop');
  await lab.ok('stop', 'a');
  const alerts = (await lab.journal()).filter(({ alert }) => alert);
  await lab.ok('rm', 'a');
  const commits = alerts.map(({ text }) => /stash apply (\w+)$/.exec(text)?.[1] ?? text);
  expect(commits.map((commit) => lab.git('show', `${commit}:a.txt`))).toEqual(['precious', 'second']);
  lab.git('stash', 'apply', commits[0] ?? '');
  expect(lab.read('a.txt')).toBe('precious');
});

test("a commit that crosses one of the owner's replaces nothing, and is kept", async () => {
  const lab = await checkoutLab();
  await lab.spawn('a', '--permissions', 'sandbox');
  // While the owner's index is locked, the agent's commit cannot be carried out.
  lab.write('.git/index.lock', '');
  await lab.inside('a', 'echo b > b.txt; git add b.txt; git commit -m "By the agent"');
  lab.git('update-ref', 'HEAD', lab.git('commit-tree', '-p', 'HEAD', '-m', 'By the owner', 'HEAD^{tree}'));
  const { text } = await lab.journalled('sandbox');
  expect(lab.git('log', '-1', '--format=%s')).toBe('By the owner');
  expect(lab.git('log', '-1', '--format=%s', /refs\/drover\/[\w/]+/.exec(text)?.[0] ?? '')).toBe('By the agent');
  expect(await lab.inside('a', 'git log -1 --format=%s; git status --short')).toBe('By the owner\n?? b.txt');
});

test('it commits in a linked worktree too', async () => {
  const lab = await checkoutLab();
  const linked = join(lab.dir, 'linked');
  lab.git('worktree', 'add', '-q', linked, 'other');
  await lab.spawn('a', '--permissions', 'sandbox', '--cwd', linked);
  await lab.inside('a', 'echo b > b.txt; git add b.txt; git commit -m "Add b"; git branch -f main HEAD; drover status');
  expect(lab.git('log', '-1', '--format=%s', 'other')).toBe('Add b');
  expect(lab.git('log', '-1', '--format=%s', 'main')).toBe('Add a');
  expect(lab.git('-C', linked, 'status', '--porcelain')).toBe('');
});

test('git does not recurse into submodules, which a sandbox cannot write to', async () => {
  const lab = await openLab();
  addSubmodules(lab);
  lab.git('config', 'submodule.recurse', 'true');
  const { rules } = await openCheckout(lab.home, lab.repo, { name: 'a', folder: join(lab.dir, 'a') }, lab.env);
  const config = rules.find(({ path }) => path === join(lab.repo, '.git/config')).from;
  for (const key of ['submodule.recurse', 'fetch.recurseSubmodules'])
    expect(lab.git('config', '--file', config, key)).toBe('false');
});
