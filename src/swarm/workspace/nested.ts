import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import {
  type Enclosed,
  type GitOptions,
  git,
  gitStatus,
  runAt,
  runScript,
  uncommittedFiles,
} from '../../system/git.ts';
import { endOperations, OWN_STASH } from './isolated/git-state.ts';
import { fallbackAuthor } from './merge.ts';

/** A repository inside a checkout: a submodule, or one that a worker made, cloned or linked there. */
export interface Nested {
  path: string;
  place: Enclosed;
  /** The index around it points at one of its commits. */
  tracked: boolean;
  /** It was begun here with `git init`, so its files exist nowhere else. */
  original: boolean;
}

/** Prints a word for each path. A link could lead to a repository of the owner's, which must be left alone. */
const CLASSIFY = `for path; do
  if test "$(cd "./$path" && pwd -P)" != "$(pwd -P)/$path" || ! git rev-parse --resolve-git-dir "./$path/.git" > /dev/null
  then echo none
  elif test -d "./$path/.git" && ! git config --file "./$path/.git/config" --get-regexp '^remote[.]' > /dev/null
  then echo original
  else echo copy
  fi
done`;

const LEFT = 'drover-left';
const PUT_AWAY = `to="$(git rev-parse --absolute-git-dir)/${LEFT}/$1" || exit; shift
for path; do
  test -e "./$path" || test -h "./$path" || continue
  mkdir -p "$(dirname "$to/$path")" && mv "./$path" "$to/$path" || exit
done`;
/** In one script, so that a program has little time to make a file anew before git does. */
const REPLACE = `export GIT_LITERAL_PATHSPECS=1
commit=$1; shift
${PUT_AWAY}
git reset --quiet "$commit" -- "$@" || exit
git ls-files -z --deleted -- "$@" | git checkout-index --force --index -z --stdin && echo "$to"`;

/** The repositories directly inside `place` that are not ignored. It runs nothing that their config names. */
export async function listNested(place: Enclosed, options: GitOptions = {}): Promise<Nested[]> {
  const listing = await git(place, ['ls-files', '-z', '-t', '--stage', '--others', '--exclude-standard'], options);
  const paths = new Map<string, boolean>();
  for (const entry of listing.split('\0')) {
    if (entry.startsWith('160000 ', 2)) paths.set(entry.slice(entry.indexOf('\t') + 1), true);
    else if (entry.startsWith('? ') && entry.endsWith('/')) paths.set(entry.slice(2, -1), false);
  }
  if (paths.size === 0) return [];
  const kinds = (await runScript(place, CLASSIFY, [...paths.keys()])).split('\n');
  return [...paths].flatMap(([path, tracked], index) =>
    kinds[index] === 'none'
      ? []
      : { path, place: { ...place, dir: join(place.dir, path) }, tracked, original: kinds[index] === 'original' },
  );
}

/** Moves the paths into the git folder, and says where. In their place it checks out and stages what `commit` has. */
export function setAside(place: Enclosed, paths: readonly string[], commit: string): Promise<string> {
  return runScript(place, REPLACE, [commit, randomUUID(), ...paths]);
}

/** Whether files were set aside, or a repository was moved away, whose ignored files were not saved. */
export async function hasPutAway(place: Enclosed): Promise<boolean> {
  return (await runAt(place, `test -d ".git/${LEFT}"`)).status === 0;
}

/** The uncommitted files. A submodule that is edited or moved is among them even if it has an `ignore` setting. */
export async function changedFiles(place: Enclosed, nested: readonly Nested[]): Promise<string[]> {
  const files = await uncommittedFiles(place);
  if (!nested.some(({ tracked }) => tracked)) return files;
  const hidden = await gitStatus(place, '-uno', '--ignore-submodules=untracked');
  return [...new Set([...files, ...hidden.map(({ path }) => path)])];
}

/**
 * Readies `place` for a checkout of `commit`, once all is saved. Edits in a submodule go into its stash. Any other
 * repository is moved into the git folder, since a checkout would leave it for the next task to commit. It stops at
 * a submodule whose edits, once staged, fail `isSaved`, and returns its path.
 */
export async function clearNested(
  place: Enclosed,
  commit: string,
  isSaved: (submodule: Enclosed) => Promise<boolean>,
): Promise<string | null> {
  const nested = await listNested(place);
  const changed = nested.length > 0 ? await changedFiles(place, nested) : [];
  for (const { path, place: inner, tracked, original } of nested) {
    const entry = await git(place, ['--literal-pathspecs', 'ls-tree', commit, '--', path]);
    if (!tracked || original || !entry.startsWith('160000 ')) {
      await runScript(place, PUT_AWAY, [randomUUID(), path]);
      continue;
    }
    const deeper = await clearNested(inner, 'HEAD', isSaved);
    if (deeper !== null) return join(path, deeper);
    if (changed.includes(path)) {
      // git stashes nothing while a conflict is unresolved.
      await git(inner, ['add', '--all']);
      if (!(await isSaved(inner))) return path;
      await git(inner, ['stash', 'push', '--quiet', '--message', OWN_STASH], { env: await fallbackAuthor(inner) });
    }
    await endOperations(inner);
  }
  return null;
}
