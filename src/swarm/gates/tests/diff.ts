import { tryGit } from '../../../system/git.ts';
import { recallGit } from '../../../system/git-recall.ts';

/** One changed file. `from` is null if it is new, and `to` if it was deleted. If they differ, it has moved. */
export interface Edit {
  from: string | null;
  to: string | null;
  /** The mode and object that it had. */
  entry: string;
}

/** The files that differ between two commits, and any file's text on each side: empty where there is no such file. */
export interface Diff {
  edits: Edit[];
  oldText(path: string | null): Promise<string>;
  newText(path: string | null): Promise<string>;
}

const RAW_EDIT = /:(\d+) \d+ (\w+) \w+ (?:R\d*\0([^\0]+)|(\w))\0([^\0]+)\0/g;

export async function readDiff(repo: string, onto: string, commit: string): Promise<Diff> {
  // Below git's usual half, since a small file's imports change when it moves.
  const raw = await recallGit(repo, [
    'diff-tree',
    '-r',
    '-z',
    '--find-renames=35%',
    '--ignore-submodules=none',
    onto,
    commit,
  ]);
  const edits = [...raw.matchAll(RAW_EDIT)].map(([, mode, object, moved, status, path = '']) => ({
    from: status === 'A' ? null : (moved ?? path),
    to: status === 'D' ? null : path,
    entry: `${mode} ${object}`,
  }));
  return { edits, oldText: textsAt(repo, onto), newText: textsAt(repo, commit) };
}

function textsAt(repo: string, commit: string): (path: string | null) => Promise<string> {
  const texts = new Map<string, string>();
  return async (path) => {
    if (path === null) return '';
    if (!texts.has(path)) texts.set(path, (await tryGit(repo, ['cat-file', 'blob', `${commit}:${path}`])).stdout);
    return texts.get(path) ?? '';
  };
}

export function pathsOf({ from, to }: Edit): string[] {
  return [...new Set([from, to])].filter((path) => path !== null);
}

/** The lines of `text` that `other` does not have, however they are indented. */
export function linesOnlyIn(text: string, other: string): string[] {
  const others = new Set(other.split('\n').map((line) => line.trim()));
  return text.split('\n').filter((line) => !others.has(line.trim()));
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}_]+/gu) ?? [];
}
