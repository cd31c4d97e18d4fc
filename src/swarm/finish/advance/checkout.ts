import { cpSync, existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DroverError } from '../../../system/errors.ts';
import { readIfExists, writeWhole } from '../../../system/files.ts';
import {
  currentBranch,
  type GitOptions,
  git,
  gitList,
  gitStatus,
  NO_HOOKS,
  resolveCommit,
  tryGit,
} from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import { holdsIndex, lockIndex } from './locks.ts';
import { type Checkout, filesDir, type Move, markOf, swapsPath } from './move.ts';
import { type Folders, parentsOf, planSwaps, pruneFolders, type Swap, swapBack, swapIn } from './swap.ts';

// git works only on copies of the index here, and writes files only into the move's own folder.

/** What git leaves in a checkout's git folder while an operation is half done. */
const HALF_DONE = {
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
};

const QUIETLY = [...NO_HOOKS, '-c', 'core.fsmonitor=false', '-c', 'core.quotePath=true'];
const READ_TREE = ['read-tree', '-m', '-u', '--no-recurse-submodules'];
const REFRESH = ['update-index', '-q', '--ignore-submodules', '--refresh'];

/** Writes the new files and the new index aside. This is the step that takes time and space, and it holds no lock. */
export async function prepareCheckout(move: Move, checkout: Checkout): Promise<Swap[]> {
  const folders = foldersOf(move, checkout);
  for (const folder of ['new', 'old']) mkdirSync(join(folders.files, folder), { recursive: true });
  writeFileSync(join(folders.files, '.gitignore'), '*\n');
  copyIndex(join(checkout.gitDir, 'index'), join(move.dir, 'index-seen'));
  await onCopy(move, checkout, 'index-seen', REFRESH);
  copyIndex(join(move.dir, 'index-seen'), join(move.dir, 'index-next'));
  const aside = [`--git-dir=${checkout.gitDir}`, `--work-tree=${join(folders.files, 'new')}`];
  const args = ['-C', join(folders.files, 'new'), ...aside, ...READ_TREE, move.from, move.to];
  await onCopy(move, checkout, 'index-next', args, { env: await filtersInPlace(checkout) });
  const diff = ['diff-tree', '-r', '--ignore-submodules=none', move.from, move.to];
  return planSwaps(folders, await git(checkout.path, [...QUIETLY, ...diff]));
}

/** Locks the index, and puts the new files and the new index in place. */
export async function switchCheckout(move: Move, checkout: Checkout, swaps: readonly Swap[]): Promise<void> {
  const index = join(checkout.gitDir, 'index');
  await lockIndex(move, checkout);
  copyIndex(index, join(move.dir, 'index-before'));
  const entries = (copy: string): Promise<string> => onCopy(move, checkout, copy, ['ls-files', '--stage', '-v']);
  const same =
    (await currentBranch(checkout.path)) === move.branch &&
    (await resolveCommit(checkout.path, 'HEAD')) === move.from &&
    (await entries('index-before')) === (await entries('index-seen'));
  if (!same) throw new DroverError('refused', `${checkout.path} changed meanwhile.`, 'Run this again.');
  await refuseIfDirty(checkout, move.to);
  // It also finds edits that `git status` was told to overlook.
  const trial = [...QUIETLY, ...READ_TREE, '--dry-run', move.from, move.to];
  const { status, stderr } = await tryGit(checkout.path, trial, { env: copyEnv(move, 'index-seen') });
  if (status !== 0)
    throw new DroverError(
      status === null ? 'failed' : 'refused',
      `git would not update ${checkout.path}:`,
      stderr.trim(),
    );

  writeWhole(swapsPath(move), JSON.stringify(swaps));
  swapIn(foldersOf(move, checkout), swaps);
  await onCopy(move, checkout, 'index-next', REFRESH);
  renameSync(join(move.dir, 'index-next'), index);
}

/** The last step, once the branch has moved. */
export function tidyCheckout(move: Move, checkout: Checkout): void {
  pruneFolders(checkout.path, readSwaps(move), 'after');
}

/** Undoes `switchCheckout` however far it got. What the owner has edited, staged or committed since stays. */
export async function restoreCheckout(move: Move, checkout: Checkout): Promise<void> {
  const swaps = readSwaps(move);
  if (swaps.length === 0) return;
  const [index, before] = [join(checkout.gitDir, 'index'), join(move.dir, 'index-before')];
  if (!holdsIndex(move, checkout)) {
    // Someone has removed the lock, so the index may have changed.
    rmSync(before, { force: true });
    await lockIndex(move, checkout);
  }
  const differing = async (...args: string[]): Promise<Set<string>> =>
    new Set(
      (await git(checkout.path, [...QUIETLY, ...args, '--name-only', '--ignore-submodules=none', '--'])).split('\n'),
    );
  const committed = await differing('diff-tree', '-r', move.from, 'HEAD');
  await swapBack(foldersOf(move, checkout), swaps, committed);
  if (existsSync(before)) return renameSync(before, index);

  const notOurs = await differing('diff-index', '--cached', move.to);
  const input = swaps.flatMap(({ name }) => (committed.has(name) || notOurs.has(name) ? [] : `${name}\n`)).join('');
  if (input === '') return;
  rmSync(join(move.dir, 'index-undone.lock'), { force: true });
  copyIndex(index, join(move.dir, 'index-undone'));
  const reset = ['--literal-pathspecs', 'reset', '--quiet', '--pathspec-from-file=-', 'HEAD'];
  await onCopy(move, checkout, 'index-undone', reset, { input });
  renameSync(join(move.dir, 'index-undone'), index);
}

/**
 * Refuses uncommitted work that a move to `to` would touch; without `to`, any. The rest is safe, even if the move is
 * undone: only the paths that differ are renamed, and the new index is made from the old, with all that is staged.
 */
export async function refuseIfDirty({ path, gitDir }: Checkout, to?: string): Promise<void> {
  const halfDone = Object.entries(HALF_DONE).find(([file]) => existsSync(join(gitDir, file)))?.[1];
  if (halfDone)
    throw new DroverError('refused', `${path} is in the middle of ${halfDone}.`, 'Finish or abort that first.');
  // An untracked file is in the way only if the merge would replace it.
  const changes = await gitStatus(path, '-uno', '--ignore-submodules=dirty');
  if (changes.length === 0) return;
  // As `git stash pop` leaves them, with no operation half done.
  const conflicted = changes.filter(({ state }) => /U|AA|DD/.test(state)).map((entry) => entry.path);
  if (conflicted.length > 0)
    throw new DroverError('refused', `${path} has conflicts in ${listSome(conflicted)}.`, 'Resolve them first.');
  const dirty = changes.map((entry) => entry.path);
  const files = to === undefined ? dirty : await touchedBy(path, to, dirty);
  if (files.length === 0) return;
  // A stash fails on `git add -N`, passes over a submodule, and is popped without what was staged and then edited.
  const stashes = !changes.some((each) => /^( A|\S\S)$/.test(each.state) || existsSync(join(path, each.path, '.git')));
  throw new DroverError(
    'refused',
    `${path} has uncommitted changes in ${listSome(files)}${to ? ', which this would change too' : ''}.`,
    `Commit them, and run this again.${stashes ? ' Or run `git stash` before it, and `git stash pop` after.' : ''}`,
  );
}

/** Those of `files` that a move to `to` changes, or that clash with one that it changes: `a` does with `a/b`. */
async function touchedBy(path: string, to: string, files: readonly string[]): Promise<string[]> {
  const diff = ['diff-tree', '-r', '-z', '--name-only', '--ignore-submodules=none', 'HEAD', to, '--'];
  const changed = new Set(await gitList(path, diff));
  const folders = new Set([...changed].flatMap(parentsOf));
  return files.filter((file) => folders.has(file) || [file, ...parentsOf(file)].some((each) => changed.has(each)));
}

/** Settings that run each filter in the checkout, as git otherwise would: its command may be a script in there. */
async function filtersInPlace({ path }: Checkout): Promise<Record<string, string>> {
  const listing = await tryGit(path, ['config', '-z', '--get-regexp', '^filter\\..*\\.(smudge|process)$']);
  const filters = new Map(listing.stdout.split('\0').map((entry) => entry.split(/\n(.*)/s, 2) as [string, string]));
  const env: Record<string, string> = { DROVER_CHECKOUT: path };
  let count = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  for (const [key, command] of filters) {
    if (!command) continue;
    env[`GIT_CONFIG_KEY_${count}`] = key;
    env[`GIT_CONFIG_VALUE_${count++}`] =
      `export GIT_WORK_TREE="$DROVER_CHECKOUT"; cd "$GIT_WORK_TREE" || exit; ${command}`;
  }
  return { ...env, GIT_CONFIG_COUNT: String(count) };
}

/** Runs git with one of the move's copies of the index. */
async function onCopy(
  move: Move,
  { path }: Checkout,
  copy: string,
  args: string[],
  options: GitOptions = {},
): Promise<string> {
  const result = await tryGit(path, [...QUIETLY, ...args], {
    ...options,
    env: { ...options.env, ...copyEnv(move, copy) },
  });
  if (result.status === 0) return result.stdout;
  throw new DroverError('failed', result.stderr.trim().split('\n').slice(0, 5).join('\n') || 'git was ended.');
}

function copyEnv(move: Move, copy: string): Record<string, string> {
  return { ...markOf(move), GIT_INDEX_FILE: join(move.dir, copy) };
}

/** git compares the index's time with its files', to notice an edit that was made in the same instant. */
function copyIndex(from: string, to: string): void {
  if (existsSync(from)) cpSync(from, to, { preserveTimestamps: true });
}

function readSwaps(move: Move): Swap[] {
  return JSON.parse(readIfExists(swapsPath(move)) ?? '[]');
}

function foldersOf(move: Move, { path }: Checkout): Folders {
  return { checkout: path, files: filesDir(move) };
}
