import type { Context } from '../../../agents/context.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import type { Team } from '../../../store/schema.ts';
import { isOutOfRoom, Outage } from '../../../system/errors.ts';
import { type Enclosed, git, gitError, gitList, NO_HOOKS, resolveCommit, tryGit } from '../../../system/git.ts';
import { listSome } from '../../../system/text.ts';
import type { Seen, Worker } from '../contract.ts';
import { clearNested, setAside } from '../nested.ts';
import { listMarked, stageOverlooked } from '../overlooked.ts';
import { enter, rootOf } from '../place.ts';
import { readTips } from './branches.ts';
import { endOperations, markHalfReset } from './git-state.ts';
import { findChanged, listWorkersOverlooked } from './ignored.ts';
import { checkOutSubmodules } from './submodules.ts';

// A person or a background job can write in a clone at any time. So nothing here is forced: each step replaces only
// what the save has seen, and stops at anything else or, on the last try, moves it out of the way.

/** How git names a file that it will not overwrite. */
const IN_THE_WAY = /'(.+)' (?:not uptodate|would be (?:overwritten|removed)|would lose untracked)/;

/** Ignored files, such as dependencies, stay, as do the worker's stash and other branches. */
export async function reset(
  ctx: Context,
  team: Team,
  worker: Worker,
  seen: Seen,
  lastTry: boolean,
): Promise<string | null> {
  const place = await enter(ctx, team, rootOf(worker));
  const { head, tip } = await readTips(place, worker.name);
  if (head !== seen.head || (tip ?? head) !== seen.tip) return 'its commits';
  await markHalfReset(place, true);
  const moveAway = async (files: string[]): Promise<void> => {
    const folder = await setAside(place, files, team.accepted);
    const text = `what kept changing in its worktree, or was in git's way, is in ${folder}: ${listSome(files)}`;
    await record(ctx.db, aboutTeam(team, worker.name), { event: 'work-saved', text });
  };
  const changed =
    (await replaceFiles(place, seen, team.accepted, lastTry ? moveAway : null)) ??
    (await moveBranch(place, worker.name, head, tip, team.accepted));
  if (changed !== null) return changed;
  await git(place, ['hook', 'run', '--ignore-missing', 'post-checkout', '--', head, team.accepted, '1']);
  // One that stays behind shows in `git status`, which is no reason to stop the worker. A full disk will pass, though.
  const problems = (await checkOutSubmodules(ctx, team, place)).join(' ');
  if (isOutOfRoom(problems)) throw new Outage(problems);
  await markHalfReset(place, false);
  return null;
}

/** Puts the index and the files at `commit`. What is not saved goes to `moveAway`; without that, it stops and names it. */
async function replaceFiles(
  place: Enclosed,
  seen: Seen,
  commit: string,
  moveAway: ((files: string[]) => Promise<void>) | null,
): Promise<string | null> {
  const inNested = await clearNested(place, commit, async (inner) => {
    // The submodule's stash keeps its edits.
    if (moveAway) return true;
    const tree = await git(inner, ['write-tree']);
    return (await listUnsaved(inner, tree, seen.files.get(inner.dir) ?? [])).length === 0;
  });
  if (inNested !== null) return inNested;
  // Staging first makes git remove the untracked files too.
  await git(place, ['add', '--all', '--sparse']);
  await stageOverlooked(place, await listWorkersOverlooked(place));
  const marked = await unmarkReplaced(place, commit);
  const holders = [...(seen.files.get(place.dir) ?? []), commit];
  const moved = new Set<string>();
  for (;;) {
    const left = await switchFiles(place, commit, holders, marked);
    if (left.length === 0) return null;
    if (!moveAway || left.some((file) => moved.has(file))) return listSome(left);
    await moveAway(left);
    for (const file of left) moved.add(file);
  }
}

/** Takes the staged files to `commit`. Otherwise it returns those that no `holders` have, or the first in git's way. */
async function switchFiles(
  place: Enclosed,
  commit: string,
  holders: readonly string[],
  marked: ReadonlySet<string>,
): Promise<string[]> {
  const tree = await git(place, ['write-tree']);
  const differing = await listUnsaved(place, tree, holders);
  // The set-up's edits to marked files are never saved.
  const own = await findChanged(
    place,
    differing.filter((file) => marked.has(file)),
  );
  const unsaved = differing.filter((file) => !marked.has(file) || own.includes(file));
  if (unsaved.length > 0) return unsaved;

  await endOperations(place);
  const args = ['read-tree', '-m', '-u', '--no-recurse-submodules', tree, commit];
  const result = await tryGit(place, args);
  if (result.status === 0) return [];
  const file = IN_THE_WAY.exec(result.stderr)?.[1];
  if (file === undefined) throw gitError(args, result);
  return [file];
}

/** git replaces no marked file that has been touched, so this stages those that `commit` changes, and returns them. */
async function unmarkReplaced(place: Enclosed, commit: string): Promise<Set<string>> {
  const marked = await listMarked(place);
  if (marked.length === 0) return new Set();
  const replaced = new Set(await gitList(place, ['diff-index', '--cached', '--name-only', '-z', commit, '--']));
  const files = marked.filter((file) => replaced.has(file));
  await stageOverlooked(place, files);
  return new Set(files);
}

/** The files of `tree` whose content none of the saved commits has. A file that is gone holds no work. */
async function listUnsaved(place: Enclosed, tree: string, commits: readonly string[]): Promise<string[]> {
  const diff = ['diff-tree', '-r', '--name-only', '-z', '--diff-filter=d', '--ignore-submodules=all'];
  // With no commit, as in a repository that the save did not find, nothing is saved.
  const [first = ['.'], ...rest] = await Promise.all(
    commits.map((each) => gitList(place, [...diff, each, tree, '--'])),
  );
  return first.filter((file) => rest.every((differing) => differing.includes(file)));
}

/** Moves the branch from `tip` to `commit`, whose files are in place, and HEAD from `head` onto the branch. */
async function moveBranch(
  place: Enclosed,
  branch: string,
  head: string,
  tip: string | null,
  commit: string,
): Promise<string | null> {
  const args = ['update-ref', '-m', 'drover: reset', `refs/heads/${branch}`, commit, tip ?? ''];
  const result = await tryGit(place, args);
  if (result.status !== 0) {
    if ((await resolveCommit(place, `refs/heads/${branch}`)) === tip) throw gitError(args, result);
    return 'its commits';
  }
  // HEAD cannot be compared and switched in one step. So the reflog says what it left, and a save looks there.
  const logged = [...NO_HOOKS, '-c', 'core.logAllRefUpdates=true'];
  await git(place, [
    ...logged,
    'checkout',
    '--quiet',
    '--no-recurse-submodules',
    '--ignore-other-worktrees',
    branch,
    '--',
  ]);
  const left = await resolveCommit(place, '@{-1}');
  return left === null || left === head || left === commit ? null : 'its commits';
}
