import { lstatSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { git, tryGit } from '../system/git.ts';

/**
 * A merge that a full disk or a kill cuts off leaves files that git takes for the worker's own, and they bar every
 * later merge. This undoes those that hold nothing but `incoming`'s version or, for a new file, its start.
 */
export async function undoCutOffMerge(worktree: string, incoming: string): Promise<void> {
  const status = await git(worktree, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all']);
  if (status === '') return;
  const coming = await git(worktree, ['diff', '--name-only', '-z', '--no-renames', `HEAD...${incoming}`, '--']);
  const touched = new Set(coming.split('\0'));
  for (const entry of status.split('\0')) {
    const [state, file] = [entry.slice(0, 2), entry.slice(3)];
    if (!['??', ' M'].includes(state) || !touched.has(file)) continue;
    if (!lstatSync(join(worktree, file)).isFile()) continue;
    const theirs = (await tryGit(worktree, ['rev-parse', '--verify', '--quiet', `${incoming}:${file}`])).stdout.trim();
    const whole = theirs === (await git(worktree, ['hash-object', '--', file]));
    if (state === '??' && theirs && (whole || (await isStartOf(worktree, file, theirs)))) rmSync(join(worktree, file));
    else if (whole) await git(worktree, ['--literal-pathspecs', 'checkout', '--quiet', 'HEAD', '--', file]);
  }
}

/** Only for text: git's output is read as UTF-8, in which different bytes can come out alike. */
async function isStartOf(worktree: string, file: string, blob: string): Promise<boolean> {
  const text = readFileSync(join(worktree, file), 'utf8');
  const whole = await tryGit(worktree, ['cat-file', 'blob', blob]);
  return whole.status === 0 && !text.includes('\ufffd') && whole.stdout.startsWith(text);
}
