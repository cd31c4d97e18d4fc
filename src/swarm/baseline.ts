import type { Context } from '../agents/context.ts';
import { aboutTeam, record } from '../store/journal.ts';
import type { Team } from '../store/schema.ts';
import { updateTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { verifyCommit } from './verify.ts';
import { verifiesEachTask } from './workspace/index.ts';

export function needsBaseline(team: Team): boolean {
  return team.baseline === null && verifiesEachTask(team);
}

/** Finds out whether verify passes before any work. If it does not, a failure says nothing about a task. */
export async function verifyBase(ctx: Context, team: Team): Promise<void> {
  const { status } = await verifyCommit(ctx, team, team.baseCommit, 'task');
  await atomically(ctx.db, async (tx) => {
    await updateTeam(tx, team.name, { baseline: status });
    const effect = status === 'pass' ? 'so each task is verified' : 'so only the final result is verified';
    await record(tx, aboutTeam(team), {
      event: 'baseline',
      text: `verify ${status === 'pass' ? 'passes' : 'fails'} on the base, ${effect}`,
    });
  });
}
