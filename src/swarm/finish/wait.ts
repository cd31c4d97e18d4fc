import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { waitFor } from '../../system/clock.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { plural } from '../../system/text.ts';
import { readyTasks } from '../tasks/graph.ts';
import { readTeam, tickOf } from '../tasks/snapshot.ts';
import { standingOf } from '../team/standing.ts';
import { isFinalized } from './finalize.ts';

export interface Ending {
  ok: boolean;
  summary: string;
}

/** Waits until the team is finalized or, where nothing will finalize it, until its work has ended. */
export async function waitForSwarm(ctx: Context, name: string, timeoutMs: number): Promise<Ending> {
  const ended = async (): Promise<Ending | null> => {
    const snapshot = await readTeam(ctx.db, name);
    const { team, tasks, attempts } = snapshot;
    const standing = standingOf(snapshot, tickOf(ctx, team), Date.now());
    // A worker has been brought back, and its next step reopens the team.
    const resuming =
      standing.kind === 'running' &&
      team.sealed &&
      !team.held &&
      !team.settings.takenOver &&
      readyTasks(tasks).length + attempts.length > 0;
    if (team.verdict && isFinalized(ctx, team) && !resuming) return team.verdict;
    if (team.status === 'running' && team.settings.watchdog) return null;
    if (standing.kind === 'stuck') return { ok: false, summary: `it cannot go on: ${standing.why}.` };
    if (standing.kind === 'running') return null;
    // Tasks that are done are not yet a result that has passed.
    const unverified = `${plural(tasks.length, 'task')} done or skipped, and no report was made. Make one: drover swarm finalize ${name}`;
    return { ok: !team.settings.watchdog, summary: unverified };
  };
  const atOnce = await ended();
  if (atOnce) return atOnce;
  await wakeWatchdog(ctx);
  const ending = await waitFor(ended, timeoutMs, 200);
  if (ending) return ending;
  throw new DroverError(
    'timeout',
    `team ${name} is still at work after ${formatDuration(timeoutMs)}.`,
    `See how it stands: drover swarm status ${name}`,
  );
}
