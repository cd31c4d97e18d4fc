import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type { Team } from '../../../store/schema.ts';
import { hasCode, orNull } from '../../../system/errors.ts';
import { entriesOf, isDirectory, isInside, readIfExists, realPath, writeWhole } from '../../../system/files.ts';
import type { Home } from '../../../system/home.ts';
import { listSome, plural } from '../../../system/text.ts';
import { cachesBeside, IN_CACHE } from '../caches.ts';
import { archiveStamp } from '../layout.ts';

// Ignored files hold secrets, so they are not committed like the rest of the checkout. They are copied into drover's
// home, which no sandbox reads, and apart from the team's folder, so that they outlast the team.

const LIMIT_MB = 500;
/** The least that a file counts for, which bounds their number, and so the time that `create` takes. */
const LEAST_BYTES = 25_000;
/** A folder with more files than this is named once, so that it does not crowd the others out. */
const MAX_NAMED = 5;

interface Found {
  path: string;
  /** Infinite for what cannot be read. */
  cost: number;
}

/** The ignored files as they were at `create`, by their paths in the checkout. */
interface Listing {
  saved: string[];
  unsaved: string[];
}

export function ignoredCopyDir(home: Home, { name, settings, createdAt }: Team): string {
  return join(
    home.dir,
    'saved',
    `${settings.renamed?.from ?? name}-${archiveStamp(settings.resumedAt ?? createdAt)}`,
    'files',
  );
}

/** The team's copies of ignored files, each with the files that the checkout no longer has as they were. */
export function listIgnoredCopies(home: Home, team: Team): { dir: string; unique: string[] }[] {
  const [first = '', last = ''] = [undefined, team.settings.resumedAt].map((resumedAt) =>
    dirname(ignoredCopyDir(home, { ...team, settings: { ...team.settings, resumedAt } })),
  );
  const dirs = entriesOf(dirname(first)).map(({ name }) => join(dirname(first), name));
  const own = dirs.filter((dir) => dir.length === first.length && dir >= first && dir <= last);
  return own.map((dir) => ({ dir, unique: listUnique(join(dir, 'files'), team.repo, '') }));
}

/** What is at or under `path` in the copy, and is not the same in the checkout. */
function listUnique(copy: string, repo: string, path: string): string[] {
  const [ours, theirs] = [join(copy, path), join(repo, path)];
  const stats = lstatSync(ours, { throwIfNoEntry: false });
  if (!stats) return [];
  if (stats.isDirectory()) return readdirSync(ours).flatMap((name) => listUnique(copy, repo, join(path, name)));
  const isSame = (): boolean =>
    stats.isSymbolicLink()
      ? readlinkSync(ours) === readlinkSync(theirs)
      : lstatSync(theirs).size === stats.size && readFileSync(ours).equals(readFileSync(theirs));
  // The owner may have linked to the copy instead of copying it back.
  return orNull(isSame) && !isInside(copy, realPath(theirs)) ? [] : [path];
}

/** Copies these files and folders without their caches, the smallest first. `warnings` names what was not copied. */
export function copyIgnored(home: Home, team: Team, entries: readonly string[]): { count: number; warnings: string[] } {
  const total = (files: Found[]): number => files.reduce((sum, { cost }) => sum + cost, 0);
  const groups = entries
    .map((entry) => ({ entry, files: walk(home, team.repo, entry.replace(/\/$/, '')).sort((a, b) => a.cost - b.cost) }))
    .filter(({ files }) => files.length > 0)
    .map((group) => ({ ...group, cost: total(group.files) }))
    .sort((a, b) => a.cost - b.cost);
  if (groups.length === 0) return { count: 0, warnings: [] };

  const dir = ignoredCopyDir(home, team);
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  const listing: Listing = { saved: [], unsaved: [] };
  const named: string[] = [];
  let room = LIMIT_MB * 1_000_000;
  for (const { entry, files } of groups) {
    const before = listing.unsaved.length;
    for (const { path, cost } of files) {
      const saved = cost <= room && copyFile(team.repo, dir, path);
      if (saved) room -= cost;
      listing[saved ? 'saved' : 'unsaved'].push(path);
    }
    const missed = listing.unsaved.slice(before);
    named.push(...(missed.length > MAX_NAMED ? [`${entry} (${plural(missed.length, 'file')})`] : missed));
  }
  writeWhole(listingPath(home, team), JSON.stringify(listing));
  const warning = `These ignored files could not be saved, and a worker could erase them: ${listSome(named, 30)}. drover copies up to ${LIMIT_MB} MB of what it can read. Back them up, or use --isolation worktree.`;
  return { count: listing.saved.length, warnings: named.length > 0 ? [warning] : [] };
}

/** The ignored files of `create` that are gone. A folder that is gone stands for all that was in it. */
export function findGoneIgnored(home: Home, team: Team): Listing {
  const { saved = [], unsaved = [] }: Partial<Listing> = JSON.parse(readIfExists(listingPath(home, team)) ?? '{}');
  const topmost = (path: string): string =>
    dirname(path) === '.' || isDirectory(join(team.repo, dirname(path))) ? path : topmost(dirname(path));
  const gone = (paths: string[]): string[] => [
    ...new Set(paths.filter((path) => !isThere(join(team.repo, path))).map(topmost)),
  ];
  return { saved: gone(saved), unsaved: gone(unsaved) };
}

/** The files and links at or under `path`. No link is followed. */
function walk(home: Home, repo: string, path: string): Found[] {
  const full = join(repo, path);
  if (IN_CACHE.test(path) || full === home.dir) return [];
  try {
    const stats = lstatSync(full);
    if (stats.isFile() || stats.isSymbolicLink()) return [{ path, cost: Math.max(stats.size, LEAST_BYTES) }];
    if (!stats.isDirectory()) return [];
    const inside = readdirSync(full).map((name) => join(path, name));
    const caches = inside.flatMap(cachesBeside);
    return caches.includes(path) ? [] : inside.flatMap((each) => (caches.includes(each) ? [] : walk(home, repo, each)));
  } catch {
    return [{ path, cost: Number.POSITIVE_INFINITY }];
  }
}

/** False if it could not be read, or the disk is full. */
function copyFile(repo: string, dir: string, path: string): boolean {
  // With their own modes, since they are copied back with the files.
  const makeFolder = (folder: string): void => {
    if (isDirectory(join(dir, folder))) return;
    makeFolder(dirname(folder));
    mkdirSync(join(dir, folder), { mode: statSync(join(repo, folder)).mode | 0o700 });
  };
  try {
    makeFolder(dirname(path));
    const [from, to] = [join(repo, path), join(dir, path)];
    if (lstatSync(from).isSymbolicLink()) symlinkSync(readlinkSync(from), to);
    else copyFileSync(from, to, constants.COPYFILE_FICLONE);
    return true;
  } catch {
    rmSync(join(dir, path), { force: true });
    return false;
  }
}

function isThere(path: string): boolean {
  try {
    return Boolean(lstatSync(path));
  } catch (error) {
    return !hasCode(error, 'ENOENT', 'ENOTDIR');
  }
}

function listingPath(home: Home, team: Team): string {
  return join(dirname(ignoredCopyDir(home, team)), 'listing.json');
}
