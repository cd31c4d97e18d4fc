import { lstatSync, mkdirSync, readdirSync, readlinkSync, renameSync, rmdirSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { digestFile } from '../../../system/digest.ts';
import { DroverError, nullOn } from '../../../system/errors.ts';

// The checkout's files are only ever renamed: the old ones out to `old/`, and the new ones in from `new/`. So none is
// ever half written, undoing takes no space, and a file that is neither version is the owner's edit.

/** A path that differs between the two commits. */
export interface Swap {
  /** As git prints it, which is in quotes and with escapes if it is not plain ASCII. */
  name: string;
  before: Kind;
  after: Kind;
  /** Of the new file. Null if there is none, as outside a sparse checkout. */
  digest: string | null;
}

type Kind = 'file' | 'submodule' | null;

export interface Folders {
  checkout: string;
  /** Holds `new/` and `old/`. */
  files: string;
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Reads what `git diff-tree` prints, once the new files are written. */
export async function planSwaps({ files }: Folders, diff: string): Promise<Swap[]> {
  const kind = (mode?: string): Kind => (mode === '000000' ? null : mode === '160000' ? 'submodule' : 'file');
  const swaps: Swap[] = [];
  for (const [, before, after, name = ''] of diff.matchAll(/^:(\d+) (\d+) [^\t]*\t(.*)$/gm)) {
    const digest = kind(after) === 'file' ? await digestOf(`${files}/new`, pathOf(name)) : null;
    swaps.push({ name, before: kind(before), after: kind(after), digest });
  }
  return swaps;
}

export function swapIn({ checkout, files }: Folders, swaps: readonly Swap[]): void {
  for (const [index, { name, before }] of swaps.entries()) {
    if (before === 'file' && look(checkout, pathOf(name))?.isDirectory() === false)
      renameSync(at(checkout, pathOf(name)), `${files}/old/${index}`);
  }
  for (const { name, after, digest } of swaps) {
    const path = pathOf(name);
    const wanted = after === 'submodule' ? look(`${files}/new`, path) && !look(checkout, path)?.isDirectory() : digest;
    if (!wanted) continue;
    if (!makeRoom(checkout, path))
      throw new DroverError(
        'refused',
        `something untracked or ignored would be overwritten by ${name}.`,
        'Move it away first.',
      );
    renameSync(at(`${files}/new`, path), at(checkout, path));
  }
}

/** Undoes `swapIn` however far it got, but for what the owner has changed since and the names in `committed`. */
export async function swapBack(
  folders: Folders,
  swaps: readonly Swap[],
  committed: ReadonlySet<string>,
): Promise<void> {
  const { checkout, files } = folders;
  const isPlaced = ({ name, digest }: Swap): boolean => digest !== null && !look(`${files}/new`, pathOf(name));
  for (const swap of swaps.filter((each) => isPlaced(each) && !committed.has(each.name))) {
    const path = pathOf(swap.name);
    if ((await digestOf(checkout, path)) === swap.digest) renameSync(at(checkout, path), at(`${files}/new`, path));
  }
  for (const [index, swap] of swaps.entries()) {
    const path = pathOf(swap.name);
    if (committed.has(swap.name) || isPlaced(swap) || !look(files, `old/${index}`)) continue;
    if (makeRoom(checkout, path)) renameSync(`${files}/old/${index}`, at(checkout, path));
  }
  pruneFolders(checkout, swaps, 'before');
}

/** Removes the empty folders of the paths that do not exist on that side of the swap. */
export function pruneFolders(checkout: string, swaps: readonly Swap[], side: 'before' | 'after'): void {
  for (const { name } of swaps.filter((swap) => swap[side] === null)) {
    for (const folder of [...parentsOf(pathOf(name)), pathOf(name)].reverse()) {
      if (look(checkout, folder)?.isDirectory() && !removeEmpty(checkout, folder)) break;
    }
  }
}

/** Makes the path's folders, and removes empty ones that are in its place. False if anything else is in the way. */
function makeRoom(root: string, path: string): boolean {
  for (const parent of parentsOf(path)) {
    const stats = look(root, parent);
    if (!stats) mkdirSync(at(root, parent));
    else if (!stats.isDirectory()) return false;
  }
  const clear = (each: string): boolean =>
    look(root, each)?.isDirectory() === true &&
    readdirSync(at(root, each), 'latin1').every((name) => clear(`${each}/${name}`)) &&
    removeEmpty(root, each);
  return !look(root, path) || clear(path);
}

function removeEmpty(root: string, path: string): boolean {
  return nullOn(['ENOTEMPTY', 'EEXIST', 'EBUSY', 'EACCES', 'EPERM'], () => rmdirSync(at(root, path))) !== null;
}

async function digestOf(root: string, path: string): Promise<string | null> {
  const stats = look(root, path);
  if (stats?.isSymbolicLink()) return `link ${readlinkSync(at(root, path), 'hex')}`;
  return stats?.isFile() ? `${stats.mode} ${await digestFile(at(root, path))}` : null;
}

/** Follows no link, since a worker's commit may put one where a folder was. */
function look(root: string, path: string): Stats | undefined {
  const stat = (each: string): Stats | undefined => lstatSync(at(root, each), { throwIfNoEntry: false });
  return parentsOf(path).every((parent) => stat(parent)?.isDirectory()) ? stat(path) : undefined;
}

/** Outermost first. */
export function parentsOf(path: string): string[] {
  return path.includes('/') ? [...parentsOf(dirname(path)), dirname(path)] : [];
}

/** A name need not be UTF-8, so a path here has one character for each byte. */
function pathOf(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\(\d{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}

function at(root: string, path: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(path, 'latin1')]);
}
