import type { Context } from '../../agents/context.ts';
import { isOperatedOn } from '../../store/operator.ts';
import type { Agent, Attempt, Team } from '../../store/schema.ts';
import { listAttempts } from '../../store/tasks.ts';
import { finalizeIfEnded, isFinalized } from '../../swarm/finish/finalize.ts';
import { needsQueue, verifyAttempt } from '../../swarm/gates/accept.ts';
import { needsBaseline, verifyBase } from '../../swarm/gates/baseline.ts';
import { followSource } from '../../swarm/sources/index.ts';
import { finishRelease, releaseAttempt } from '../../swarm/tasks/release.ts';
import { isPastDeadline, readTeam, type TeamSnapshot, tickOf } from '../../swarm/tasks/snapshot.ts';
import { removeAbandoned } from '../../swarm/team/create.ts';
import { claimTasks, pairUp, startAttempt } from '../../swarm/team/dispatch.ts';
import { dueForFailover, failOver } from '../../swarm/team/failover.ts';
import { abandonedBy, keepAbandoned } from '../../swarm/team/hosts/abandon.ts';
import { isCheckpointing, stopMembers } from '../../swarm/team/shutdown.ts';
import { standingOf } from '../../swarm/team/standing.ts';
import { withOwnClone } from '../../swarm/workspace/exchange.ts';
import { endFinishedTasks, endTaskProcesses } from '../../swarm/workspace/task-processes.ts';
import { formatDuration } from '../../system/duration.ts';
import { availableMemoryMb } from '../../system/memory.ts';
import { needsWatching } from '../agent/schedule.ts';
import { modeOf } from '../agent/situation.ts';
import type { Jobs } from '../jobs.ts';
import type { World } from '../world.ts';
import { followIfDue } from './source-pace.ts';
import type { TaskClock } from './task-clock.ts';

export interface Drive {
  ctx: Context;
  jobs: Jobs;
  clock: TaskClock;
  world: World;
}

/** Whether the watchdog must stay for this team, even with none of its members running. */
export function teamNeedsWatching(ctx: Context, world: World, team: Team): boolean {
  if (team.host !== ctx.home.host)
    return team.status !== 'creating' && world.agents.some((agent) => agent.team === team.name);
  if (team.status === 'creating' || [...world.attempts.values()].some((attempt) => attempt.team === team.name))
    return true;
  if (team.status === 'running' && team.settings.watchdog && !isFinalized(ctx, team)) return true;
  return world.agents.some((agent) => agent.team === team.name && needsWatching(agent));
}

/** Starts whatever the team's next steps are, each as a job of its own. Every step can be repeated. */
export async function advanceTeam(drive: Drive, name: string): Promise<void> {
  const { ctx, jobs, world } = drive;
  const snapshot = await readTeam(ctx.db, name);
  const { team, members, attempts } = snapshot;
  const job = (what: string, work: () => Promise<unknown>): void => jobs.start(`team ${name} ${what}`, work);
  const inCharge = team.host === ctx.home.host;
  if (team.status === 'creating') {
    if (inCharge && !isOperatedOn(team)) job('removal', () => removeAbandoned(ctx, team));
    return;
  }
  await advanceWorkers(drive, { ...snapshot, team: withOwnClone(ctx, team) });
  if (!inCharge) return;
  const leaving = team.status !== 'running' && members.some(({ wanted }) => wanted === 'running');
  if (leaving && !isCheckpointing(snapshot, Date.now())) job('shutdown', () => stopMembers(ctx, name));

  const judge = async (attempt: Attempt): Promise<boolean> => {
    const changed = await verifyAttempt(ctx, attempt);
    // Nothing else would tell the source of a team that has been shut down.
    if (changed && team.status === 'shutdown') await followSource(ctx, team);
    return changed;
  };
  const handedIn = attempts.filter(({ phase }) => phase === 'verifying');
  const isQueued = ({ task }: Attempt): boolean =>
    snapshot.tasks.some((each) => each.id === task && needsQueue(team, each));
  // A hand-in that needs no verify waits for no run, not even the base's: `task done` is waiting for the answer.
  const quick = handedIn.find((attempt) => !isQueued(attempt));
  if (quick) job('accept', () => judge(quick));
  // One run at a time: each task is verified on top of those accepted before it.
  const queued = handedIn.find(isQueued);
  if (needsBaseline(team) && (queued || team.status === 'running')) job('verify', () => verifyBase(ctx, team));
  else if (queued) job('verify', () => judge(queued));

  const mode = modeOf(world, team);
  if (team.status !== 'running' || mode === 'observe') return;
  followIfDue(ctx, jobs, snapshot);
  const room = mode === 'held' ? 0 : roomForTasks(drive, snapshot);
  const able = (agent: Agent): boolean => !isLoggedOut([...world.agents, ...members], agent);
  if (
    room > 0 &&
    team.sealed &&
    !team.settings.takenOver &&
    pairUp(snapshot.tasks, members.filter(able), attempts).length > 0
  ) {
    job('dispatch', () => claimTasks(ctx, name, room, able));
  } else if (team.settings.watchdog && !isFinalized(ctx, team) && !isOperatedOn(team)) {
    // Two verify runs at once could clash over a port, and the report says how the base fared.
    if (needsBaseline(team) && jobs.names.includes(`team ${name} verify`)) return;
    if (standingOf(snapshot, tickOf(ctx, team), Date.now()).kind !== 'running')
      job('finalize', () => finalizeIfEnded(ctx, name));
  }
}

/** The steps that need a worker's own machine, which may not be the one that runs the team. */
async function advanceWorkers(drive: Drive, snapshot: TeamSnapshot): Promise<void> {
  const { ctx, jobs, world } = drive;
  const { team, members, attempts } = snapshot;
  const isOwn = (agent: string): boolean => (members.find(({ name }) => name === agent) ?? team).host === ctx.home.host;
  for (const attempt of attempts.filter(({ agent }) => isOwn(agent))) await advanceAttempt(drive, snapshot, attempt);
  if (!isPaused(world, team))
    jobs.start(`team ${team.name} leftovers`, () => endFinishedTasks(ctx, team).then(() => false));
  const own = members.filter(({ name }) => isOwn(name));
  for (const [attempt, worker] of await abandonedBy(ctx.db, team, own))
    jobs.start(worktreeJob(attempt), () => keepAbandoned(ctx, team, attempt, worker));
  if (modeOf(world, team) !== 'recover') return;
  for (const worker of dueForFailover(snapshot, ctx.config.timings.failover, Date.now())) {
    if (isOwn(worker.name)) jobs.start(`team ${team.name} failover ${worker.name}`, () => failOver(ctx, team, worker));
  }
}

function isPaused(world: World, team: Team): boolean {
  return ['held', 'observe'].includes(modeOf(world, team));
}

/** One step at a time touches a worker's worktree. */
function worktreeJob({ team, agent }: Attempt): string {
  return `team ${team} attempt of ${agent}`;
}

async function advanceAttempt(
  { ctx, jobs, clock, world }: Drive,
  { team, members }: TeamSnapshot,
  attempt: Attempt,
): Promise<void> {
  const job = (work: () => Promise<unknown>): void => jobs.start(worktreeJob(attempt), work);
  const worker = members.find(({ name }) => name === attempt.agent);
  const paused = isPaused(world, team);
  const { fault, awaitingRoom = false } = worker ? worker.history : {};
  const excused = paused || attempt.phase !== 'working' || fault !== undefined || awaitingRoom;
  const elapsed = await clock.elapsed(ctx.db, attempt, excused, Date.now());
  const { taskTimeout } = team.settings;

  if (attempt.phase === 'releasing') {
    job(async () => {
      if (!paused && attempt.startCommit !== null) await endTaskProcesses(ctx, attempt);
      await finishRelease(ctx, team, attempt);
    });
  } else if (attempt.phase === 'verifying') return;
  else if (worker?.wanted !== 'running' || (attempt.phase === 'preparing' && worker.state === 'lost')) {
    // What it left is saved only once its processes are gone.
    const reason = `${attempt.agent} ${worker?.state === 'exited' ? `exited (${worker.reason})` : 'stopped'}`;
    if (!worker?.pending) job(() => releaseAttempt(ctx, ctx.db, attempt, { outcome: 'released', reason }));
  } else if (paused) return;
  else if (attempt.phase === 'preparing') job(() => startAttempt(ctx, team, attempt));
  else if (
    worker.history.restarts?.some((at) => at > attempt.startedAt) &&
    (await hasSpentAWorker(ctx, attempt, members))
  ) {
    const reason = `${attempt.agent} crashed on it, as the worker before it did`;
    job(() => releaseAttempt(ctx, ctx.db, attempt, { outcome: 'released', reason, tellWorker: true }));
  } else if (!excused && elapsed > taskTimeout) {
    const reason = `it ran past its time limit of ${formatDuration(taskTimeout)}`;
    job(() => releaseAttempt(ctx, ctx.db, attempt, { outcome: 'blocked', reason, tellWorker: true }));
  }
}

/** Such a task is taken away at each further crash, or it would use up the restarts of one worker after another. */
async function hasSpentAWorker(ctx: Context, { team, task }: Attempt, members: readonly Agent[]): Promise<boolean> {
  const history = await listAttempts(ctx.db, team);
  const spent = members.filter(({ wanted, state }) => wanted === 'stopped' && state === 'exited');
  return spent.some(({ name }) => history.findLast(({ agent }) => agent === name)?.task === task);
}

/** Short of memory, a team goes on one task at a time. */
function roomForTasks({ ctx }: Drive, { team, attempts }: TeamSnapshot): number {
  if (isPastDeadline(team, Date.now())) return 0;
  return availableMemoryMb() < ctx.config.limits.freeMemoryMb
    ? Math.max(1 - attempts.length, 0)
    : Number.POSITIVE_INFINITY;
}

/** Agents of one program on one machine share a login, so a task given to any of them would fail too. */
export function isLoggedOut(agents: readonly Agent[], worker: Agent): boolean {
  const peers = agents.filter(({ provider, host }) => provider === worker.provider && host === worker.host);
  const workedAt = Math.max(worker.launchedAt, ...peers.map((peer) => peer.history.recoveredAt ?? 0));
  // A failure that nobody has seen since a launch or a success may be only an old banner.
  return peers.filter(needsWatching).some((peer) => {
    const { fault } = peer.history;
    return fault?.kind === 'account' && fault.at > workedAt;
  });
}
