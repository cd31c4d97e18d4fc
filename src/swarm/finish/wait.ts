import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { operating } from '../../store/operator.ts';
import { redact } from '../../store/redaction.ts';
import type { Team } from '../../store/schema.ts';
import { assignsTasks, getTeam, planApproval } from '../../store/teams.ts';
import { waitFor } from '../../system/clock.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { plural } from '../../system/text.ts';
import { unblockedTasks } from '../tasks/graph.ts';
import { readTeam } from '../tasks/snapshot.ts';
import { followsBase } from '../team/decide/base.ts';
import { decideTeam } from '../team/decide/decide.ts';
import { isHeld, readSituation } from '../team/decide/situation.ts';
import { watchBase } from './base/watch.ts';
import { examineWork } from './examine.ts';
import { buildReport } from './report.ts';

type Ending = Pick<NonNullable<Team['verdict']>, 'ok' | 'awaiting' | 'summary'>;

/**
 * Waits until the team is finalized or, where nothing will finalize it, until its work has ended. `tell` hears when its
 * plan begins to await approval, since the person who is waiting may be the one to give it.
 */
export async function waitForSwarm(
  ctx: Context,
  name: string,
  timeoutMs: number,
  tell?: (text: string) => void,
): Promise<Ending> {
  let reason: string | null = null;
  const ended = async (): Promise<Ending | null> => {
    const situation = await readSituation(ctx, await readTeam(ctx.db, name));
    const { team, tasks, attempts, finalized } = situation;
    const { steps, outlook, waiting } = decideTeam(situation, Date.now());
    if (waiting && waiting !== reason && planApproval(team) === 'awaited') tell?.(`Team ${name} waits: ${waiting}.`);
    reason = waiting;
    // A worker has been brought back, and its next step reopens the team.
    const hasWork = team.sealed && assignsTasks(team) && (attempts.length > 0 || unblockedTasks(tasks).length > 0);
    const resuming = outlook.kind === 'running' && hasWork && !isHeld(situation);
    const isInDoubt = resuming || steps.some(({ kind }) => kind === 'bring-base');
    if (team.verdict && finalized && !isInDoubt) return team.verdict;
    if (waiting !== null) return null;
    if (outlook.kind === 'stuck') return { ok: false, summary: `it cannot go on: ${outlook.why}.` };
    // Tasks that are done are not yet a result that has passed.
    const unverified = `${plural(tasks.length, 'task')} done or skipped, and no report was made. Make one: drover swarm finalize ${name}`;
    const isJudgedHere =
      !team.settings.watchdog && !ctx.caller && team.host === ctx.home.host && team.status !== 'archived';
    return isJudgedHere ? judgeUnwatched(ctx, name) : { ok: false, summary: unverified };
  };
  const team = await getTeam(ctx.db, name);
  // A commit of a moment ago may be about to reopen the team.
  if (team.verdict && team.host === ctx.home.host && followsBase(team))
    await watchBase(ctx, team, Number.POSITIVE_INFINITY);
  const atOnce = await ended();
  if (atOnce) return atOnce;
  await wakeWatchdog(ctx);
  const ending = await waitFor(ended, timeoutMs, 200);
  if (ending) return ending;
  throw new DroverError(
    'timeout',
    `team ${name} is still at work after ${formatDuration(timeoutMs)}: ${reason}.`,
    `See how it stands: drover swarm status ${name}`,
  );
}

/** No watchdog checks this team's result, so its waiter does. Nothing is pushed, and the team is not finalized. */
async function judgeUnwatched(ctx: Context, name: string): Promise<Ending | null> {
  const findings = await operating(ctx.db, 'teams', name, async () => examineWork(ctx, await getTeam(ctx.db, name)));
  const report = findings && buildReport(ctx.home, findings);
  if (!report?.final) return null;
  const summary = await redact(ctx.db, { team: name }, `${report.summary} For a report: drover swarm finalize ${name}`);
  return { ok: report.ok, ...(report.awaiting_approval && { awaiting: true }), summary };
}
