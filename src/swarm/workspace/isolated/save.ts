import { existsSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import type { Attempt, Team } from '../../../store/schema.ts';
import { isOutOfRoom, Outage } from '../../../system/errors.ts';
import { git } from '../../../system/git.ts';
import { NOTHING_SAVED, type Saved, type Worker } from '../contract.ts';
import { clearNested } from '../nested.ts';
import { stageOverlooked } from '../overlooked.ts';
import { enter, rootOf } from '../place.ts';
import { isSaved, listSaved, saveOnBranch, unfinishedBranch } from './branches.ts';
import { undoCutOffMerge } from './cut-off-merge.ts';
import { endOperations, markHalfReset } from './git-state.ts';
import { listWorkersOverlooked } from './ignored.ts';
import { snapshotWork } from './snapshot.ts';
import { checkOutSubmodules } from './submodules.ts';

export async function save(ctx: Context, team: Team, worker: Worker, attempt: Attempt): Promise<Saved> {
  if (!existsSync(rootOf(worker))) return NOTHING_SAVED;
  const place = await enter(ctx, team, rootOf(worker));
  const message = `Unfinished work on task ${attempt.task}`;
  // Other tasks' files, left by a sync that was cut off, are no work on this one. Saving matters more than that.
  await undoCutOffMerge(place, team.accepted).catch(() => {});
  const { commit, others, tidy } = await snapshotWork(team, place, worker.name, message);
  const main = unfinishedBranch(attempt);
  let changed = commit !== null && (await saveOnBranch(team.repo, main, commit, message));
  for (const other of others) {
    // A stash or a branch stays in the clone, and is found again after each later task.
    if (await isSaved(team, other.commit)) continue;
    if (await saveOnBranch(team.repo, unfinishedBranch(attempt, other.label), other.commit, message)) changed = true;
  }
  const branches = await listSaved(team, [attempt]);
  const beside = branches.filter((branch) => branch !== main);
  return { branch: branches.includes(main) ? main : null, others: beside, changed, tidy, stranded: false };
}

/** Ignored files, such as dependencies, stay, as do the worker's stash and other branches. */
export async function reset(ctx: Context, team: Team, worker: Worker): Promise<void> {
  const place = await enter(ctx, team, rootOf(worker));
  await markHalfReset(place, true);
  await clearNested(place, team.accepted);
  // Staging first makes the checkout remove exactly the untracked files that the snapshot has.
  await git(place, ['add', '--all', '--sparse']);
  await stageOverlooked(place, await listWorkersOverlooked(place));
  await endOperations(place);
  await git(place, ['checkout', '--quiet', '--force', '--no-recurse-submodules', '-B', worker.name, team.accepted]);
  // One that stays behind shows in `git status`, which is no reason to stop the worker. A full disk will pass, though.
  const problems = (await checkOutSubmodules(ctx, team, place)).join(' ');
  if (isOutOfRoom(problems)) throw new Outage(problems);
  await markHalfReset(place, false);
}
