import { randomUUID } from 'node:crypto';
import { copyFileSync, cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { contains, git, resolveCommit, tryGit, uncommittedFiles } from '../system/git.ts';
import { commitTree } from './merge.ts';

/** git can fail on another worktree that is half made or half removed. */
const oneAtATime = pLimit(1);

/** Checks `commit` out at `path`, on a new branch or on none, with the files that `.worktreeinclude` names. */
export async function addWorktree(repo: string, path: string, commit: string, branch: string | null): Promise<void> {
  const how = branch === null ? ['--force', '--detach'] : ['--no-track', '-b', branch];
  await oneAtATime(() => git(repo, ['worktree', 'add', '--quiet', ...how, path, commit]));
  for (const file of await includedFiles(repo)) {
    cpSync(join(repo, file), join(path, file), { recursive: true, force: false, verbatimSymlinks: true });
  }
}

/** Removes a worktree of drover's whatever it holds, even one that was only half made. */
export async function discardWorktree(repo: string, path: string): Promise<void> {
  await oneAtATime(() => tryGit(repo, ['worktree', 'remove', '--force', '--force', path]));
  rmSync(path, { recursive: true, force: true });
}

/** A commit of all that the worktree holds beyond `accepted`, committed or not; null if nothing. It changes nothing. */
export async function snapshotWork(worktree: string, accepted: string, message: string): Promise<string | null> {
  const head = await git(worktree, ['rev-parse', 'HEAD']);
  if ((await uncommittedFiles(worktree)).length === 0) return (await contains(worktree, accepted, head)) ? null : head;
  const index = await git(worktree, ['rev-parse', '--path-format=absolute', '--git-path', 'index']);
  // Several snapshots of one worktree can be under way at once, even in one process.
  const env = { GIT_INDEX_FILE: `${index}.drover-${randomUUID()}` };
  try {
    copyFileSync(index, env.GIT_INDEX_FILE);
    await git(worktree, ['add', '--all'], { env });
    const parents = [head, await resolveCommit(worktree, 'MERGE_HEAD')].filter((parent) => parent !== null);
    return await commitTree(worktree, await git(worktree, ['write-tree'], { env }), parents, message);
  } finally {
    rmSync(env.GIT_INDEX_FILE, { force: true });
  }
}

/** Puts a worker's branch and files at `commit`. Take a snapshot first. Ignored files, such as dependencies, stay. */
export async function resetWorktree(worktree: string, branch: string, commit: string): Promise<void> {
  for (const operation of ['rebase', 'cherry-pick', 'revert']) await tryGit(worktree, [operation, '--quit']);
  // Staging first makes the checkout remove exactly the untracked files that the snapshot has.
  await git(worktree, ['add', '--all']);
  await git(worktree, ['checkout', '--quiet', '--force', '-B', branch, commit]);
}

/** The ignored files of the person's checkout, such as `.env`, that match a pattern in `.worktreeinclude`. */
async function includedFiles(repo: string): Promise<string[]> {
  if (!existsSync(join(repo, '.worktreeinclude'))) return [];
  const matching = await git(repo, ['ls-files', '-z', '--others', '--ignored', '--exclude-from=.worktreeinclude']);
  const ignored = await tryGit(repo, ['check-ignore', '-z', '--stdin'], { input: matching });
  return ignored.stdout.split('\0').filter(Boolean);
}
