import type { Context } from '../../agents/context.ts';
import type { Attempt } from '../../store/schema.ts';
import { openAttempts } from '../../store/tasks.ts';
import { waitFor } from '../../system/clock.ts';
import { lastRunMs } from './runs/scratch.ts';

/** Tasks that take less than this tend to be handed in within moments of each other. */
const QUICK_TASK_MS = 60_000;
const PATIENCE_MS = { least: 1000, most: 10_000 };

/**
 * Holds a quick task's hand-in back for others that have only just begun, so that one run serves them all. It goes on
 * once none is left at work, or none has been handed in for as long as a run takes.
 */
export async function awaitCompany(ctx: Context, attempt: Attempt): Promise<void> {
  const isQuick = ({ startedAt }: Attempt): boolean => Date.now() - startedAt < QUICK_TASK_MS;
  const countAtWork = async (): Promise<number> =>
    (await openAttempts(ctx.db, { team: attempt.team })).filter(
      (each) => isQuick(each) && (each.phase === 'preparing' || each.phase === 'working'),
    ).length;
  const patience = Math.min(Math.max(lastRunMs.get(attempt.team) ?? 0, PATIENCE_MS.least), PATIENCE_MS.most);
  while (isQuick(attempt)) {
    const atWork = await countAtWork();
    if (atWork === 0 || !(await waitFor(async () => (await countAtWork()) < atWork, patience))) return;
  }
}
