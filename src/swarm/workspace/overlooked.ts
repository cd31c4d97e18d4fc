import { type Enclosed, type GitOptions, git } from '../../system/git.ts';
import { withIndex } from './scratch-index.ts';

// `git status` and `git add` pass over a file that is marked assume-unchanged or skip-worktree, or that was checked out
// under `core.ignoreStat`. An edit to one is in no commit, and a forced checkout destroys it.

/** Settings under which git would mark the entries again, or write more than the one index file. */
const PLAINLY = ['ignoreStat', 'sparseCheckout', 'splitIndex'].flatMap((key) => ['-c', `core.${key}=false`]);

/** The marked files that differ from the index. An absent one, as outside a sparse checkout, is no edit. */
export async function listOverlooked(place: Enclosed): Promise<string[]> {
  const marked = await listMarkedEntries(place);
  if (marked.length === 0) return [];
  return withIndex(place, 'empty', async (options) => {
    await updateIndex(place, ['--index-info'], marked, options);
    await git(place, [...PLAINLY, 'update-index', '-q', '--refresh'], options);
    const edited = await git(place, [...PLAINLY, 'diff-files', '-z', '--name-only', '--diff-filter=MT'], options);
    return edited.split('\0').filter(Boolean);
  });
}

/** The marked files, edited or not. */
export async function listMarked(place: Enclosed): Promise<string[]> {
  return (await listMarkedEntries(place)).map((entry) => entry.slice(entry.indexOf('\t') + 1));
}

/** Stages the files as they are, whatever their marks, and takes those off. */
export async function stageOverlooked(
  place: Enclosed,
  files: readonly string[],
  options: GitOptions = {},
): Promise<void> {
  await updateIndex(place, ['--force-remove', '--stdin'], files, options);
  await updateIndex(place, ['--add', '--remove', '--stdin'], files, options);
}

/** A merge that fails resets the files. That wipes an edit under assume-unchanged, and spares one under skip-worktree. */
export async function shieldOverlooked(place: Enclosed, files: readonly string[]): Promise<void> {
  await updateIndex(place, ['--skip-worktree', '--stdin'], files);
}

/** A commit of these files alone. The same files give the same commit, so an edit that stays is saved once. */
export function commitOverlooked(place: Enclosed, files: readonly string[]): Promise<string> {
  return withIndex(place, 'empty', async (options) => {
    await stageOverlooked(place, files, options);
    const tree = await git(place, ['write-tree'], options);
    const who = 'drover <drover@localhost> 946684800 +0000';
    const input = `tree ${tree}\nauthor ${who}\ncommitter ${who}\n\nEdits that git was told to overlook\n`;
    return git(place, ['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
  });
}

/** In the form that `git update-index --index-info` reads. */
async function listMarkedEntries(place: Enclosed): Promise<string[]> {
  const entries = (await git(place, ['ls-files', '-z', '-v', '--stage'])).split('\0');
  return entries.flatMap((entry) => (/^[hsS] (?!160000)/.test(entry) ? entry.slice(2) : []));
}

async function updateIndex(
  place: Enclosed,
  args: string[],
  lines: readonly string[],
  options: GitOptions = {},
): Promise<void> {
  if (lines.length === 0) return;
  await git(place, [...PLAINLY, 'update-index', '-z', ...args], { ...options, input: `${lines.join('\0')}\0` });
}
