import { existsSync, lstatSync, renameSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { messageOf } from '../../../system/errors.ts';
import { removeFolder, writeWhole } from '../../../system/files.ts';
import { contains, type Enclosed, git, resolveCommit, runAt } from '../../../system/git.ts';
import { listSome, oneLine, present } from '../../../system/text.ts';
import { CACHES } from '../caches.ts';
import { folderOf } from '../layout.ts';
import { changedFiles, hasPutAway, listNested } from '../nested.ts';
import { enter } from '../place.ts';
import { forgetBorrowed, listBorrowed } from './branches.ts';
import { removeClone } from './clone.ts';
import { anyName, listWorkersIgnored, listWorkersOverlooked } from './ignored.ts';
import { listCheckouts, listFolders } from './inventory.ts';
import { hasWorkInSubmodules } from './submodules.ts';

export const NOT_MERGED = 'it has commits that are not merged';
const IN_SUBMODULE = 'it has commits or a stash in a submodule';

/** Prints each file, ref and reflog in the trash that is newer than the file `since`, but for caches. */
const FIND_WRITTEN = `find files \\( ${anyName(CACHES)} \\) -prune -o ! -type d -cnewer since -print
  if test -d git; then find git -type f \\( -path '*/refs/*' -o -name HEAD \\) -cnewer since; fi`;

/** Why deleting a worker's folder would lose work that is not in the `merged` commits; null if it would not. */
export async function findUnmerged(
  ctx: Context,
  team: Team,
  path: string,
  merged: readonly string[],
): Promise<string | null> {
  try {
    const place = existsSync(path) ? await enter(ctx, team, path) : null;
    const files = place ? await listEdits(place) : [];
    // A linked worktree's branches and stash are the owner's, and outlast it.
    const linked = (await listCheckouts(team.repo)).find((each) => each.path === path);
    if (linked?.locked) return 'it is locked, with `git worktree lock`';
    const commits = linked
      ? await findOnlyInLinked(team, linked.head, place, merged)
      : place && (await findOnlyInClone(team, place, merged));
    const ignored = place ? await listWorkersIgnored(place) : [];
    const made = ignored.length > 0 && `it has ignored files that the set-up did not make: ${listSome(ignored, 30)}`;
    const edits = files.length > 0 && `it has uncommitted work: ${listSome(files)}`;
    return present([edits, commits, made]).join('; ') || null;
  } catch (error) {
    return `it could not be read: ${oneLine(messageOf(error), 200)}`;
  }
}

/**
 * Deletes a folder in which a `findUnmerged` that began at `since` found nothing, and returns null. If the folder has been
 * written to since, it stays, and this says so. `finish` removes what else was kept for it.
 */
export async function deleteFolder(
  ctx: Context,
  team: Team,
  path: string,
  since: number,
  finish = discardFolder,
): Promise<string | null> {
  const linked = (await listCheckouts(team.repo)).some((each) => each.path === path);
  await emptyTrash(ctx, team);
  // Left half deleted in its place, it would look like uncommitted work.
  const isKept = existsSync(path) && !(await moveUnlessChanged(path, trashOf(ctx, team), since));
  // With the folder gone, this only makes the owner's repository forget it.
  if (linked && !isKept) await git(team.repo, ['worktree', 'remove', path]);
  if (!isKept) await finish(ctx, team, path);
  await emptyTrash(ctx, team);
  return isKept ? 'it changed while it was being checked' : null;
}

/**
 * The folder is moved first and read afterwards, when its path leads nowhere. Its `.git` is set apart, so that a shell
 * which is still inside can commit nothing more. `find` reads only times, and follows no link.
 */
async function moveUnlessChanged(path: string, trash: string, since: number): Promise<boolean> {
  const [files, gitDir, stamp] = [join(trash, 'files'), join(trash, 'git'), join(trash, 'since')];
  writeWhole(stamp, '');
  utimesSync(stamp, since / 1000, since / 1000);
  renameSync(path, files);
  let unchanged = false;
  try {
    if (lstatSync(files).isDirectory() && existsSync(join(files, '.git'))) renameSync(join(files, '.git'), gitDir);
    // A folder that may not be read makes `find` fail, after it has looked at the rest.
    unchanged = (await runAt({ dir: trash, enclosure: null }, FIND_WRITTEN)).stdout === '';
  } finally {
    if (!unchanged && existsSync(gitDir)) renameSync(gitDir, join(files, '.git'));
    if (!unchanged) renameSync(files, path);
  }
  return unchanged;
}

/** Finishes a `deleteFolder` that was cut short. */
export function emptyTrash(ctx: Context, team: Team): Promise<void> {
  return removeFolder(trashOf(ctx, team));
}

/** Deletes a worker's folder whatever it holds, and with the team's last, the refs that were kept for them. */
export async function discardFolder(ctx: Context, team: Team, path: string): Promise<void> {
  await removeClone(ctx, team, path);
  if ((await listFolders(ctx, team)).length === 0) await forgetBorrowed(ctx.home, team);
}

/** The uncommitted files, with the edits that git is told to overlook, in submodules too. */
async function listEdits(place: Enclosed): Promise<string[]> {
  const nested = await listNested(place);
  const files = [...(await changedFiles(place, nested)), ...(await listWorkersOverlooked(place))];
  for (const { path, place: inner, tracked } of nested)
    if (tracked && !files.includes(path)) files.push(...(await listEdits(inner)).map((file) => join(path, file)));
  return [...new Set(files)];
}

async function findOnlyInLinked(
  team: Team,
  head: string,
  place: Enclosed | null,
  merged: readonly string[],
): Promise<string | null> {
  if (place && (await hasWorkInSubmodules(place))) return IN_SUBMODULE;
  for (const commit of merged) if (await contains(team.repo, commit, head)) return null;
  return NOT_MERGED;
}

async function findOnlyInClone(team: Team, place: Enclosed, merged: readonly string[]): Promise<string | null> {
  const input = [...merged, ...(await listBorrowed(team))].map((commit) => `^${commit}\n`).join('');
  const isBeyond = async (...tips: string[]): Promise<boolean> =>
    (await git(place, ['rev-list', '--max-count=1', '--stdin', ...tips], { input })) !== '';
  if (await isBeyond('HEAD')) return NOT_MERGED;
  if (await resolveCommit(place, 'refs/stash')) return 'it has a stash';
  if (await isBeyond('--branches', '--tags', '--not', '--remotes')) return `${NOT_MERGED}, on another branch or a tag`;
  if (await hasWorkInSubmodules(place)) return IN_SUBMODULE;
  if (await hasPutAway(place)) return 'it has files or a nested repository that a task left, in .git/drover-left';
  const worktrees = (await git(place, ['worktree', 'list', '--porcelain'])).split('\n\n');
  const others = worktrees.slice(1).filter((record) => !/^prunable/m.test(record));
  return others.length > 0 ? 'it has a linked worktree of its own' : null;
}

function trashOf({ home }: Context, team: Team): string {
  return join(folderOf(home, team), '.deleting');
}
