import type { Context } from '../../../agents/context.ts';
import { lastRevert } from '../../../store/reverts.ts';
import type { Task, Team } from '../../../store/schema.ts';
import { earlierAttempts } from '../../../store/tasks.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, type Enclosed, gitList, resolveCommit, tryGit } from '../../../system/git.ts';
import type { Assignment, BroughtIn } from '../contract.ts';
import { fallbackAuthor } from '../merge.ts';
import { shieldOverlooked } from '../overlooked.ts';
import { enter, rootOf } from '../place.ts';
import { keep, listSaved, unfinishedBranch } from './branches.ts';
import { undoCutOffMerge } from './cut-off-merge.ts';
import { findUnsettled, readState } from './git-state.ts';
import { listWorkersOverlooked } from './ignored.ts';
import { checkOutSubmodules, listSubmodules } from './submodules.ts';

const MERGE = ['merge', '--ff', '--no-edit', '--no-verify', '--no-gpg-sign', '--no-autostash'];

/** The clone borrows the owner's objects, so it has these commits already. */
export async function bringIn(ctx: Context, assignment: Assignment): Promise<BroughtIn> {
  const { team, task, worker } = assignment;
  const place = await enter(ctx, team, rootOf(worker));
  const state = await readState(place);
  if (state.operation === 'merge') throw await conflictError(team, task, place);
  const unsettled = await findUnsettled(team, place, state, worker.name);
  if (unsettled) throw new DroverError('refused', unsettled.why, unsettled.remedy, 'Then run again: drover task sync');

  const unmerged = await lendOthers(ctx, assignment, place);
  const sources = [
    [task.saved && (await lend(team, place, task.saved)), `Merge the earlier work on task ${task.id}`],
    [team.accepted, "Merge the team's accepted work"],
    [task.terms?.brings?.merge, `Merge ${task.terms?.brings?.from} into the work of ${team.name}`],
    [lastRevert(team, task.id)?.restore, `Merge the reverted work on task ${task.id}`],
  ] as const;
  const problems: string[] = [];
  let merged = false;
  for (const [commit, message] of sources) {
    if (!commit || (await contains(place, 'HEAD', commit))) continue;
    await undoCutOffMerge(place, commit);
    const overlooked = await listWorkersOverlooked(place);
    await shieldOverlooked(place, overlooked);
    const submodules = await listSubmodules(place, ':0');
    const result = await tryGit(place, [...MERGE, '-m', message, commit], { env: await fallbackAuthor(place) });
    // Also after a conflict, or `git add -A` would put a submodule back where it was.
    problems.push(...(await checkOutSubmodules(ctx, team, place, submodules)));
    if (result.status === 0) merged = true;
    else if (await resolveCommit(place, 'MERGE_HEAD')) throw await conflictError(team, task, place);
    else {
      throw new DroverError(
        'refused',
        `git could not merge: ${result.stderr.trim()}`,
        'Commit the changes that you made yourself. Undo any other, which an interrupted merge left: git checkout -- FILE',
        ...overlooked
          .filter((file) => result.stderr.includes(file))
          .map(
            (file) =>
              `git overlooks your edit to ${file}. Undo that with git update-index --no-skip-worktree, and then --no-assume-unchanged.`,
          ),
        'Then run again: drover task sync',
      );
    }
  }
  if (problems.length > 0) throw new DroverError('failed', 'the work is merged, but for its submodules.', ...problems);
  return unmerged.length > 0 ? { merged, unmerged } : { merged };
}

/** Gives the clone what the task's earlier attempts left beside their work, and returns the names of those branches. */
async function lendOthers(ctx: Context, { team, task, attempt }: Assignment, place: Enclosed): Promise<string[]> {
  const earlier = await earlierAttempts(ctx.db, attempt);
  // An attempt's own branch is named only if the attempt after it did not build on it.
  const mains = earlier.map((each) => unfinishedBranch(each));
  const latest = task.saved && (await resolveCommit(team.repo, `refs/heads/${task.saved}`));
  const others: string[] = [];
  for (const branch of await listSaved(team, earlier)) {
    if (!mains.includes(branch) || (latest && !(await contains(team.repo, latest, `refs/heads/${branch}`))))
      others.push(branch);
  }
  for (const branch of others) await lend(team, place, branch);
  return others;
}

/** Gives the clone a branch that an earlier attempt was saved on, and returns its commit. */
async function lend(team: Team, place: Enclosed, branch: string): Promise<string | null> {
  const commit = await resolveCommit(team.repo, `refs/heads/${branch}`);
  if (commit === null) return null;
  await keep(team, commit);
  await tryGit(place, ['branch', '--no-track', branch, commit]);
  return commit;
}

async function conflictError(team: Team, task: Task, place: Enclosed): Promise<DroverError> {
  const gone = new Set<string>();
  for (const { task: id, cause, revert } of team.settings.reverted ?? []) {
    const isMet = revert !== null && cause !== task.id && (id === task.id || !(await contains(place, 'HEAD', revert)));
    if (isMet) gone.add(cause);
  }
  const files = await gitList(place, ['diff', '--name-only', '--diff-filter=U']);
  return new DroverError(
    'refused',
    files.length > 0 ? `the merge has conflicts in: ${files.join(', ')}` : 'a merge is still to be committed.',
    'Resolve it, keeping what both sides meant. Then `git add` the files, run `git commit --no-edit`, and run again: drover task sync',
    ...[...gone].map((id) => `A person took the work of task ${id} out. Do not bring it back.`),
  );
}
