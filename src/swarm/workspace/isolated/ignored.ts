import { join } from 'node:path';
import { isInside } from '../../../system/files.ts';
import { type Enclosed, gitStatus, resolveCommit, runScript } from '../../../system/git.ts';
import { plural } from '../../../system/text.ts';
import { CACHES, cachesBeside, IN_CACHE, TAGS } from '../caches.ts';
import { listOverlooked } from '../overlooked.ts';
import { listSubmodules } from './submodules.ts';

// No commit holds an ignored file, so one that a worker made is lost with its folder. The set-up's own files are told
// from a worker's by when they last changed. That is the inode's time, which `cp -p`, `mv` and `tar` cannot set back.

/** Its time is when the set-up ended. A folder of an earlier release has none, so there every file counts. */
const MARK = '.git/drover-set-up';

/** Prints every tag under the arguments, and each file that has changed since the set-up. */
const FIND = `
  new=; test -f ${MARK} && new='-cnewer ${MARK}'
  find "$@" \\( ${anyName(CACHES)} \\) -prune -o \\( ${anyName(Object.keys(TAGS))} -o \\( -type f -o -type l \\) $new \\) -print0`;

/** A command line takes only so many paths. */
const MAX_PATHS = 500;
/** A folder with more files than this is named once, so that it does not crowd the others out. */
const MAX_NAMED = 5;

/** The mark of a set-up that has only begun lies in the future, since nothing in that folder is a worker's yet. */
export async function markSetUp(place: Enclosed, stage: 'begun' | 'ended'): Promise<void> {
  await runScript(place, `touch ${stage === 'begun' ? '-t 203712310000' : ''} ${MARK}`);
}

/** Names the ignored files that were made or changed after the set-up, without caches. */
export async function listWorkersIgnored(place: Enclosed): Promise<string[]> {
  const entries = (await listIgnored(place)).filter((entry) => !IN_CACHE.test(entry));
  const found = await findChanged(place, entries);
  const caches = found.flatMap(cachesBeside);
  const files = found.filter((file) => !IN_CACHE.test(file) && !caches.some((cache) => isInside(cache, file)));
  return entries.flatMap((entry) => {
    const own = files.filter((file) => isInside(entry, file)).sort();
    return own.length > MAX_NAMED ? `${entry} (${plural(own.length, 'file')})` : own;
  });
}

/** The edits that git is told to overlook, without the set-up's own. */
export async function listWorkersOverlooked(place: Enclosed): Promise<string[]> {
  return findChanged(place, await listOverlooked(place));
}

/** The files among or under `entries` that were made or changed after the set-up. */
export async function findChanged(place: Enclosed, entries: readonly string[]): Promise<string[]> {
  const found: string[][] = [];
  for (let start = 0; start < entries.length; start += MAX_PATHS) {
    const paths = entries.slice(start, start + MAX_PATHS).map((entry) => `./${entry}`);
    found.push((await runScript(place, FIND, paths)).split('\0').flatMap((path) => (path === '' ? [] : join(path))));
  }
  return found.flat();
}

/** The files and whole folders that git ignores, in submodules too. */
async function listIgnored(place: Enclosed): Promise<string[]> {
  const status = await gitStatus(place, '--untracked-files=normal', '--ignored=matching');
  const entries = status.flatMap(({ state, path }) => (state === '!!' ? path : []));
  for (const { path } of await listSubmodules(place, ':0')) {
    const inner = { ...place, dir: join(place.dir, path) };
    // git sees nothing of what is put into a submodule that is not checked out.
    const within = (await resolveCommit(inner, 'HEAD').catch(() => null)) ? await listIgnored(inner) : [''];
    entries.push(...within.map((entry) => `${path}/${entry}`));
  }
  return entries;
}

/** As a test for `find`. */
export function anyName(patterns: readonly string[]): string {
  return patterns.map((pattern) => `-name '${pattern}'`).join(' -o ');
}
