import { randomUUID } from 'node:crypto';
import { type Enclosed, type GitOptions, runScript } from '../../system/git.ts';

/** A new repository has no index yet. */
const MAKE_INDEX = `index=$(git rev-parse --path-format=absolute --git-path index) || exit
if test "$2" = copy && test -e "$index"; then cp -p "$index" "$index.$1" || { rm -f "$index.$1"; exit 1; }; fi
echo "$index.$1"`;

/** Gives `use` the options with which git works on an index of its own, so that the real one stays as it is. */
export async function withIndex<T>(
  place: Enclosed,
  start: 'copy' | 'empty',
  use: (options: GitOptions) => Promise<T>,
): Promise<T> {
  const index = await runScript(place, MAKE_INDEX, [`drover-${randomUUID()}`, start]);
  try {
    return await use({ env: { GIT_INDEX_FILE: index } });
  } finally {
    await runScript(place, 'rm -f "$1"', [index]);
  }
}
