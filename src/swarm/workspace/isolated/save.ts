import { existsSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import type { Attempt, Team } from '../../../store/schema.ts';
import { NOTHING_SAVED, type Saved, type Worker } from '../contract.ts';
import { enter, rootOf } from '../place.ts';
import { isSaved, listSaved, saveOnBranch, unfinishedBranch } from './branches.ts';
import { undoCutOffMerge } from './cut-off-merge.ts';
import { snapshotWork } from './snapshot.ts';

export async function save(ctx: Context, team: Team, worker: Worker, attempt: Attempt): Promise<Saved> {
  if (!existsSync(rootOf(worker))) return NOTHING_SAVED;
  const place = await enter(ctx, team, rootOf(worker));
  const message = `Unfinished work on task ${attempt.task}`;
  // Other tasks' files, left by a sync that was cut off, are no work on this one. Saving matters more than that.
  await undoCutOffMerge(place, team.accepted).catch(() => {});
  const { commit, others, tidy, seen } = await snapshotWork(team, place, worker.name, message);
  const main = unfinishedBranch(attempt);
  let changed = commit !== null && (await saveOnBranch(team.repo, main, commit, message));
  for (const other of others) {
    // A stash or a branch stays in the clone, and is found again after each later task.
    if (await isSaved(team, other.commit)) continue;
    if (await saveOnBranch(team.repo, unfinishedBranch(attempt, other.label), other.commit, message)) changed = true;
  }
  const branches = await listSaved(team, [attempt]);
  const beside = branches.filter((branch) => branch !== main);
  return { branch: branches.includes(main) ? main : null, others: beside, changed, tidy, seen, stranded: false };
}
