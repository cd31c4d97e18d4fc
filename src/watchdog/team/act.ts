import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { isOperatedOn, operating } from '../../store/operator.ts';
import { redact } from '../../store/redaction.ts';
import type { Attempt, Team } from '../../store/schema.ts';
import { changeSettings, findTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { followBase } from '../../swarm/finish/base/follow.ts';
import { watchBase } from '../../swarm/finish/base/watch.ts';
import { finalizeIfEnded, renewReport } from '../../swarm/finish/finalize.ts';
import { followPullRequest } from '../../swarm/finish/pull-request/follow.ts';
import { finishRevert } from '../../swarm/finish/revert/step.ts';
import { verifyAttempt } from '../../swarm/gates/accept.ts';
import { verifyBase } from '../../swarm/gates/baseline.ts';
import { awaitCompany } from '../../swarm/gates/company.ts';
import { isUnreported, sourceOf } from '../../swarm/sources/index.ts';
import { apply } from '../../swarm/tasks/apply.ts';
import { isFollowing } from '../../swarm/tasks/following.ts';
import { finishRelease } from '../../swarm/tasks/release.ts';
import { readTeam, tickOf } from '../../swarm/tasks/snapshot.ts';
import { removeAbandoned } from '../../swarm/team/create.ts';
import { isBaseDue } from '../../swarm/team/decide/base.ts';
import { decideTeam, describeStep, isStepSpent, keyOf } from '../../swarm/team/decide/decide.ts';
import { isFinalized, pauseOn, readSituation, type TeamSituation } from '../../swarm/team/decide/situation.ts';
import { isExcused, type Step } from '../../swarm/team/decide/steps.ts';
import { claimTasks, startAttempt } from '../../swarm/team/dispatch.ts';
import { failOver } from '../../swarm/team/failover.ts';
import { keepAbandoned } from '../../swarm/team/hosts/abandon.ts';
import { giveReview } from '../../swarm/team/review/give.ts';
import { takeReviewBack } from '../../swarm/team/review/verdict.ts';
import { stopMembers } from '../../swarm/team/shutdown.ts';
import { endFinishedTasks, endTaskProcesses } from '../../swarm/workspace/task-processes.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
import { isAlive } from '../../system/processes.ts';
import { recent } from '../../system/recent.ts';
import { oneLine } from '../../system/text.ts';
import { needsWatching } from '../agent/schedule.ts';
import type { Jobs } from '../jobs.ts';
import type { World } from '../world.ts';
import type { TaskClock } from './task-clock.ts';

export interface Drive {
  ctx: Context;
  jobs: Jobs;
  clock: TaskClock;
  world: World;
}

/** The least rest between two readings of a tracker that has news to hear: short, or longer while it is failing. */
const TRACKER_REST_MS = { usual: 250, failing: 5000 };
/** The least rest between two looks at the base branch, and between two fetches, which otherwise come once a tick. */
const BASE_REST_MS = { look: 1500, fetch: 5000 };
const baseReadAt = recent<number>();
const trackerReadAt = recent<number>();
const pullRequestReadAt = recent<number>();

/** Whether the watchdog must stay for this team, even with none of its members running. */
export function teamNeedsWatching(ctx: Context, world: World, team: Team): boolean {
  if (team.host !== ctx.home.host)
    return team.status !== 'creating' && world.agents.some((agent) => agent.team === team.name);
  if (team.status === 'creating' || [...world.attempts.values()].some((attempt) => attempt.team === team.name))
    return true;
  if (team.settings.reverting || team.settings.reportOwed || isBaseDue(team)) return true;
  if (team.status === 'running' && team.settings.watchdog && !isFinalized(ctx, team)) return true;
  if (isFollowing(team, Date.now())) return true;
  return world.agents.some((agent) => agent.team === team.name && needsWatching(agent));
}

/** Asks `decideTeam` for the team's next steps, and starts each of this host's as a job of its own. */
export async function advanceTeam({ ctx, jobs, clock, world }: Drive, name: string): Promise<void> {
  const situation = await readSituation(ctx, await readTeam(ctx.db, name), world.agents);
  const attempts: Attempt[] = [];
  for (const attempt of situation.attempts) {
    const own = world.attempts.has(attempt.agent);
    attempts.push(own ? await clock.count(ctx.db, attempt, isExcused(situation, attempt), Date.now()) : attempt);
  }
  for (const step of decideTeam({ ...situation, attempts }, Date.now()).steps) {
    if (step.host !== ctx.home.host || mustWait(ctx, situation, step)) continue;
    if (['finalize', 'renew-report'].includes(step.kind) && jobs.names.includes(`team ${name} verify`)) continue;
    const job = `team ${name} ${jobOf(step)}`;
    jobs.start(job, () => withinBudget(ctx, situation.team, step, () => act(ctx, situation, step)));
  }
}

/** Steps that share a job never run at once. */
function jobOf(step: Step): string {
  if (step.kind === 'verify' || step.kind === 'verify-base' || step.kind === 'bring-base') return 'verify';
  if ('reviewer' in step) return 'review';
  if (step.kind === 'failover') return `failover ${step.worker.name}`;
  return 'attempt' in step && step.kind !== 'accept' ? `workspace of ${step.attempt.agent}` : step.kind;
}

/** For a command that is busy with the team, or for the next reading of a tracker or a pull request. */
function mustWait({ config }: Context, { team, tasks }: TeamSituation, { kind }: Step): boolean {
  const isRecent = (readAt: Map<string, number>, gap: number): boolean =>
    performance.now() - (readAt.get(team.name) ?? Number.NEGATIVE_INFINITY) < gap;
  if (kind === 'watch-base') return isRecent(baseReadAt, BASE_REST_MS.look);
  // A report may be running verify, and two runs at once could clash over a port.
  if (kind === 'bring-base' || (kind === 'verify-base' && team.settings.base)) return isAlive(team.operator);
  if (kind === 'follow-pr') return isRecent(pullRequestReadAt, config.timings.prPoll);
  if (kind !== 'follow-source')
    return ['remove', 'revert', 'renew-report', 'finalize'].includes(kind) && isOperatedOn(team);
  const rest = TRACKER_REST_MS[sourceOf(team).tracker?.trouble ? 'failing' : 'usual'];
  const gap = Math.min(tasks.some(isUnreported) ? rest : Number.POSITIVE_INFINITY, config.timings.beadsPoll);
  return isRecent(trackerReadAt, gap);
}

/** Takes one step. False says that it changed nothing. */
async function act(ctx: Context, situation: TeamSituation, step: Step): Promise<unknown> {
  const { team } = situation;
  switch (step.kind) {
    case 'dispatch':
      return claimTasks(ctx, team.name, step.limit, ({ name }) => step.workers.includes(name));
    case 'start':
      return startAttempt(ctx, team, step.attempt);
    case 'failover':
      return failOver(ctx, team, step.worker);
    case 'accept':
    case 'verify': {
      const changed = await verifyAttempt(
        ctx,
        step.attempt,
        step.kind === 'verify' ? await queuedBehind(ctx, step) : step.behind,
      );
      // Nothing else would tell the source of a team that has been shut down.
      if (changed && team.status === 'shutdown') await sourceOf(team).follow(ctx);
      return changed;
    }
    case 'review':
      return giveReview(ctx, team, step.attempt, step.reviewer);
    case 'end-review':
      return takeReviewBack(ctx.db, step.reviewer, step.why, step.givenAt);
    case 'release':
      return apply(ctx, ctx.db, step.attempt, step.loss);
    case 'save':
      if (!pauseOn(situation, step.host) && step.attempt.startCommit !== null)
        await endTaskProcesses(ctx, step.attempt);
      return finishRelease(ctx, team, step.attempt);
    case 'save-abandoned':
      return keepAbandoned(ctx, team, step.attempt, step.worker);
    case 'verify-base':
      return verifyBase(ctx, team);
    case 'watch-base':
      baseReadAt.set(team.name, performance.now());
      return (await watchBase(ctx, team, Math.max(tickOf(ctx, team), BASE_REST_MS.fetch))) !== team;
    case 'bring-base':
      await followBase(ctx, team.name, 'task');
      return true;
    case 'follow-source':
      return sourceOf(team)
        .follow(ctx)
        .finally(() => trackerReadAt.set(team.name, performance.now()));
    case 'follow-pr':
      return followPullRequest(ctx, team).finally(() => pullRequestReadAt.set(team.name, performance.now()));
    case 'end-leftovers':
      return endFinishedTasks(ctx, team).then(() => false);
    case 'stop-members':
      return stopMembers(ctx, team.name);
    case 'remove':
      return removeAbandoned(ctx, team);
    case 'revert':
      return operating(ctx.db, 'teams', team.name, () => finishRevert(ctx, team.name));
    case 'renew-report':
      return operating(ctx.db, 'teams', team.name, () => renewReport(ctx, team.name));
    case 'finalize':
      return finalizeIfEnded(ctx, team.name);
  }
}

/** The rest of the queue, once the hand-ins that are about to come have joined it. */
async function queuedBehind(ctx: Context, { attempt }: { attempt: Attempt }): Promise<Attempt[]> {
  await awaitCompany(ctx, attempt);
  const { steps } = decideTeam(await readSituation(ctx, await readTeam(ctx.db, attempt.team)), Date.now());
  return steps.flatMap((step) => (step.kind === 'verify' && step.attempt.id === attempt.id && step.behind) || []);
}

/** Takes the step. A failure is stored against its budget, from which `decideTeam` times the next try or gives up. */
export async function withinBudget(
  ctx: Context,
  team: Team,
  step: Step,
  take: () => Promise<unknown>,
): Promise<unknown> {
  try {
    const result = await take();
    return team.settings.failedSteps?.[keyOf(step)] ? await note(ctx, team, step, null) : result;
  } catch (error) {
    // A full disk or an outage says nothing about the step. Its job is tried again for as long as that lasts.
    if (isPassing(error)) throw error;
    return note(ctx, team, step, oneLine(await redact(ctx.db, aboutTeam(team), messageOf(error)), 300));
  }
}

/** `why` is null for a success, which renews the budget. */
function note(ctx: Context, { name }: Team, step: Step, why: string | null): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    const team = await findTeam(tx, name);
    if (!team) return;
    const now = Date.now();
    const { [keyOf(step)]: before, ...failedSteps } = team.settings.failedSteps ?? {};
    if (why !== null) {
      const failed = { at: [...(before?.at ?? []), now], why };
      failedSteps[keyOf(step)] = failed;
      const alert = isStepSpent(failed, now) && !isStepSpent(before, now);
      const text = `team ${name}: ${describeStep(name, step, failed, now)}`;
      if (alert || !before) await record(tx, aboutTeam(team), { event: 'step-failed', text, alert });
    }
    await changeSettings(tx, name, { failedSteps });
  });
}
