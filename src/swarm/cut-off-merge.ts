import { lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { git, tryGit } from '../system/git.ts';

/**
 * A merge that a full disk or a kill cuts off leaves files that git takes for the worker's own, and they bar every
 * later merge. This undoes those that hold nothing but `incoming`'s version or, for a new file, nothing at all.
 */
export async function undoCutOffMerge(worktree: string, incoming: string): Promise<void> {
  const status = await git(worktree, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=all']);
  if (status === '') return;
  const coming = await git(worktree, ['diff', '--name-only', '-z', '--no-renames', `HEAD...${incoming}`, '--']);
  const touched = new Set(coming.split('\0'));
  for (const entry of status.split('\0')) {
    const [state, file] = [entry.slice(0, 2), entry.slice(3)];
    if (!['??', ' M'].includes(state) || !touched.has(file)) continue;
    const found = lstatSync(join(worktree, file));
    if (!found.isFile()) continue;
    const theirs = (await tryGit(worktree, ['rev-parse', '--verify', '--quiet', `${incoming}:${file}`])).stdout.trim();
    const whole = theirs === (await git(worktree, ['hash-object', '--', file]));
    if (state === '??' && theirs && (whole || found.size === 0)) rmSync(join(worktree, file));
    else if (whole) await git(worktree, ['--literal-pathspecs', 'checkout', '--quiet', 'HEAD', '--', file]);
  }
}
