import type { Context } from '../agents/context.ts';
import { DroverError } from '../system/errors.ts';
import { contains, git, resolveCommit, tryGit } from '../system/git.ts';
import { undoCutOffMerge } from './cut-off-merge.ts';
import { fetchSaved } from './hosts/exchange.ts';
import { fallbackAuthor } from './merge.ts';
import { localAssignment, type TaskScope } from './scope.ts';

export interface Synced {
  task: string;
  /** False when there was nothing new. */
  merged: boolean;
}

/** Merges the team's accepted work, and any earlier attempt's, into the worker's own branch. */
export async function syncTask(ctx: Context, scope: TaskScope): Promise<Synced> {
  const { team, task, worker } = await localAssignment(ctx, scope);
  const worktree = worker.spec.cwd;
  if (team.settings.isolation === 'shared') return { task: task.id, merged: false };
  if (await resolveCommit(worktree, 'MERGE_HEAD')) throw await conflictError(worktree);

  if (task.saved) await fetchSaved(ctx, team);
  const saved = task.saved && (await resolveCommit(worktree, `refs/heads/${task.saved}`));
  const sources = [
    [saved, `Merge the earlier work on task ${task.id}`],
    [team.accepted, "Merge the team's accepted work"],
  ] as const;
  let merged = false;
  for (const [commit, message] of sources) {
    if (!commit || (await contains(worktree, 'HEAD', commit))) continue;
    const args = [
      'merge',
      '--ff',
      '--no-edit',
      '--no-verify',
      '--no-gpg-sign',
      '--no-autostash',
      '-m',
      message,
      commit,
    ];
    await undoCutOffMerge(worktree, commit);
    const result = await tryGit(worktree, args, { env: await fallbackAuthor(worktree) });
    if (result.status === 0) merged = true;
    else if (await resolveCommit(worktree, 'MERGE_HEAD')) throw await conflictError(worktree);
    else {
      throw new DroverError(
        'refused',
        `git could not merge: ${result.stderr.trim()}`,
        'Commit the changes that you made yourself. Undo any other, which an interrupted merge left: git checkout -- FILE',
        'Then run again: drover task sync',
      );
    }
  }
  return { task: task.id, merged };
}

async function conflictError(worktree: string): Promise<DroverError> {
  const files = (await git(worktree, ['diff', '--name-only', '--diff-filter=U'])).split('\n').filter(Boolean);
  return new DroverError(
    'refused',
    files.length > 0 ? `the merge has conflicts in: ${files.join(', ')}` : 'a merge is still to be committed.',
    'Resolve it, keeping what both sides meant. Then `git add` the files, run `git commit --no-edit`, and run again: drover task sync',
  );
}
