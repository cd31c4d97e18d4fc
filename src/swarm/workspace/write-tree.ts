import { randomUUID } from 'node:crypto';
import { type Enclosed, type GitOptions, git, tryGit } from '../../system/git.ts';
import { listNested, type Nested } from './nested.ts';
import { stageOverlooked } from './overlooked.ts';
import { withIndex } from './scratch-index.ts';

/**
 * Writes a tree of the files, untracked ones too, and one of the index, unless that has conflicts. Both are made from
 * a copy of the index, so nothing changes in `place`, and several can be under way at once. A nested repository that
 * `asFiles` picks goes in as a plain folder. Of the edits that git is told to overlook, only the `overlooked` go in.
 * `leftOut` is the files and whole folders that are in neither tree, such as the ignored ones.
 */
export function writeTrees(
  place: Enclosed,
  asFiles: (nested: Nested) => boolean,
  overlooked: readonly string[] = [],
): Promise<{ files: string; staged: string | null; leftOut: string[] }> {
  return withIndex(place, 'copy', async (options) => {
    const staged = (await tryGit(place, ['write-tree'], options)).stdout.trim() || null;
    const skipped = (await openNested(place, asFiles, options)).map((path) => `:(exclude,literal)${path}`);
    await git(place, ['add', '--all', '--sparse', '--', ...skipped], options);
    await stageOverlooked(place, overlooked, options);
    const others = await git(place, ['ls-files', '-z', '--others', '--directory'], options);
    return { files: await git(place, ['write-tree'], options), staged, leftOut: others.split('\0').filter(Boolean) };
  });
}

/** Returns the untracked repositories that are left, of which git would add only a pointer, or fail. */
async function openNested(
  place: Enclosed,
  asFiles: (nested: Nested) => boolean,
  options: GitOptions,
): Promise<string[]> {
  const nested = await listNested(place, options);
  const picked = nested.filter(asFiles);
  if (picked.length === 0) return nested.filter(({ tracked }) => !tracked).map(({ path }) => path);
  // git goes into any folder that its index has a file in. `git add` then finds that this one is gone, and drops it.
  const empty = await git(place, ['hash-object', '--stdin']);
  const input = picked.map(({ path }) => `0 ${empty}\t${path}\0` + `100644 ${empty}\t${path}/${randomUUID()}\0`);
  await git(place, ['update-index', '-z', '--index-info'], { ...options, input: input.join('') });
  return openNested(place, asFiles, options);
}
