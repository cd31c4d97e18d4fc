import { randomUUID } from 'node:crypto';
import { type Enclosed, type GitOptions, git, runScript, tryGit } from '../../system/git.ts';
import { listNested, type Nested } from './nested.ts';

/** A new repository has no index yet. */
const COPY_INDEX = `index=$(git rev-parse --path-format=absolute --git-path index) || exit
if test -e "$index"; then cp -p "$index" "$index.$1" || { rm -f "$index.$1"; exit 1; }; fi
echo "$index.$1"`;

/**
 * Writes a tree of the files, untracked ones too, and one of the index, unless that has conflicts. Both are made from
 * a copy of the index, so nothing changes in `place`, and several can be under way at once. A nested repository that
 * `asFiles` picks goes in as a plain folder.
 */
export async function writeTrees(
  place: Enclosed,
  asFiles: (nested: Nested) => boolean,
): Promise<{ files: string; staged: string | null }> {
  const index = await runScript(place, COPY_INDEX, [`drover-${randomUUID()}`]);
  const options = { env: { GIT_INDEX_FILE: index } };
  try {
    const staged = (await tryGit(place, ['write-tree'], options)).stdout.trim() || null;
    const skipped = (await openNested(place, asFiles, options)).map((path) => `:(exclude,literal)${path}`);
    await git(place, ['add', '--all', '--', ...skipped], options);
    return { files: await git(place, ['write-tree'], options), staged };
  } finally {
    await runScript(place, 'rm -f "$1"', [index]);
  }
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
