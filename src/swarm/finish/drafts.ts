import { isDropped } from '../../store/reverts.ts';
import type { Db, Team } from '../../store/schema.ts';
import { listAttempts, listTasks } from '../../store/tasks.ts';
import { unfinishedBranch } from '../workspace/isolated/branches.ts';

/** The saved branches that nobody is expected to merge, each with why. They are kept like any other unmerged work. */
export async function findDrafts(db: Db, team: Team): Promise<Map<string, string>> {
  const attempts = await listAttempts(db, team.name);
  const drafts = new Map<string, string>();
  for (const task of await listTasks(db, team.name)) {
    const own = attempts.filter((attempt) => attempt.task === task.id);
    const last = own.at(-1);
    // What was saved after an accepted attempt is leftovers, which no later attempt had.
    for (const attempt of own.filter(({ outcome }) => outcome !== 'done')) {
      const branch = unfinishedBranch(attempt);
      if (isDropped(team, task)) drafts.set(branch, `it has unfinished work on task ${task.id}, which was dropped`);
      // A worker that gets its own task back goes on from its files, so the saved commit is in no history.
      else if (task.status === 'done' && attempt !== last && attempt.agent === last?.agent)
        drafts.set(branch, `it is an earlier draft of task ${task.id}, which its worker went on to finish`);
    }
  }
  return drafts;
}
