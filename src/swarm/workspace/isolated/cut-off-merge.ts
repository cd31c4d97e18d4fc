import { type Enclosed, git, gitList, gitStatus, runAt, tryGit } from '../../../system/git.ts';

/**
 * A merge that a full disk or a kill cuts off leaves files that git takes for the worker's own, and they bar every
 * later merge. This undoes those that hold nothing but `incoming`'s version or, for a new file, its start.
 */
export async function undoCutOffMerge(place: Enclosed, incoming: string): Promise<void> {
  const status = await gitStatus(place, '--untracked-files=all');
  if (status.length === 0) return;
  const touched = new Set(
    await gitList(place, ['diff', '--name-only', '-z', '--no-renames', `HEAD...${incoming}`, '--']),
  );
  for (const { state, path: file } of status) {
    if (!['??', ' M'].includes(state) || !touched.has(file)) continue;
    if ((await runAt(place, 'test -f "./$0" && ! test -L "./$0"', [file])).status !== 0) continue;
    const theirs = (await tryGit(place, ['rev-parse', '--verify', '--quiet', `${incoming}:${file}`])).stdout.trim();
    const whole = theirs === (await git(place, ['hash-object', '--', file]));
    if (state === '??' && theirs && (whole || (await isStartOf(place, file, theirs))))
      await git(place, ['--literal-pathspecs', 'clean', '--quiet', '--force', '--', file]);
    else if (whole) await git(place, ['--literal-pathspecs', 'checkout', '--quiet', 'HEAD', '--', file]);
  }
}

/** Only for text: output is read as UTF-8, in which different bytes can come out alike. */
async function isStartOf(place: Enclosed, file: string, blob: string): Promise<boolean> {
  const start = await runAt(place, 'cat "./$0"', [file]);
  const whole = await tryGit(place, ['cat-file', 'blob', blob]);
  if (start.status !== 0 || whole.status !== 0) return false;
  return !start.stdout.includes('\ufffd') && whole.stdout.startsWith(start.stdout);
}
