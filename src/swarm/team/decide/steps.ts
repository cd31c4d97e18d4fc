import { type Allowance, allowanceOf, isAtWork, isBeingStopped } from '../../../agents/allowance/allowance.ts';
import { awaitsVerdict } from '../../../store/reviews.ts';
import type { Agent, Attempt } from '../../../store/schema.ts';
import { assignsTasks } from '../../../store/teams.ts';
import { formatDuration } from '../../../system/duration.ts';
import { needsBaseline } from '../../gates/baseline.ts';
import { needsQueue } from '../../gates/list.ts';
import { sourceOf } from '../../sources/index.ts';
import type { Loss } from '../../tasks/apply.ts';
import { isFollowing } from '../../tasks/following.ts';
import { unblockedTasks } from '../../tasks/graph.ts';
import { isPastDeadline } from '../../tasks/snapshot.ts';
import { isWorker } from '../../workspace/layout.ts';
import { pairUp, WOUND_DOWN } from '../dispatch.ts';
import { isCheckpointing, SHUT_DOWN, UNREVIEWED } from '../shutdown.ts';
import { followsBase, isBaseDue } from './base.ts';
import { obstacleOf } from './obstacles.ts';
import { type ReviewStep, reviewSteps } from './reviews.ts';
import { pauseOn, type TeamSituation } from './situation.ts';

/** What the watchdog of `host` does for a team. Every step can be cut off anywhere, and repeated. */
export type Step = { host: string } & (
  | { kind: 'remove' | 'stop-members' | 'verify-base' | 'follow-source' | 'end-leftovers' | 'revert' | 'finalize' }
  | { kind: 'follow-pr' | 'renew-report' }
  | { kind: 'watch-base' | 'bring-base' }
  | { kind: 'dispatch'; workers: string[]; limit: number }
  | { kind: 'start' | 'save'; attempt: Attempt }
  /** `behind` are the other hand-ins of its queue, which may be judged together with it. */
  | { kind: 'accept' | 'verify'; attempt: Attempt; behind?: Attempt[] }
  | { kind: 'release'; attempt: Attempt; loss: Loss }
  | { kind: 'save-abandoned'; attempt: Attempt; worker: Agent }
  | { kind: 'failover'; worker: Agent }
  | ReviewStep
);

/** Every step that the team calls for but its report, whether or not a hold or a budget lets it be taken. */
export function wantedSteps(situation: TeamSituation, now: number): Step[] {
  const { team, members, attempts, history } = situation;
  const { host } = team;
  if (team.status === 'creating') return [{ kind: 'remove', host }];
  const steps = attempts.flatMap((attempt): Step | [] => attemptStep(situation, attempt, now) ?? []);
  for (const each of new Set(members.map((member) => member.host))) steps.push({ kind: 'end-leftovers', host: each });
  // These were taken from a worker while its host was silent. They are saved once it has stopped working.
  for (const attempt of history.filter(({ outcome }) => outcome === 'abandoned')) {
    const worker = members.find(
      ({ name, state }) => name === attempt.agent && state !== 'working' && state !== 'unknown',
    );
    if (worker) steps.push({ kind: 'save-abandoned', host: worker.host, attempt, worker });
  }
  const running = team.status === 'running';
  const isWindingDown = !running && (attempts.length > 0 || members.some(({ wanted }) => wanted === 'running'));
  if (team.settings.reverting) steps.push({ kind: 'revert', host });
  else if (team.settings.reportOwed && !isWindingDown) steps.push({ kind: 'renew-report', host });
  if (needsBaseline(team) && (running || attempts.some((each) => isQueued(situation, each))))
    steps.push({ kind: 'verify-base', host });
  if (!running) {
    const leaving = members.some(({ wanted }) => wanted === 'running') && !isCheckpointing(situation, now);
    return leaving ? [...steps, { kind: 'stop-members', host }] : steps;
  }
  steps.push(...reviewSteps(situation, now));
  if (followsBase(team)) steps.push({ kind: 'watch-base', host });
  // After the hand-ins, which share its job, so that a busy base does not keep them waiting.
  if (isBaseDue(team)) steps.push({ kind: 'bring-base', host });
  if (sourceOf(team).tracker) steps.push({ kind: 'follow-source', host });
  if (isFollowing(team, now) && now >= (team.settings.pullRequest?.trouble?.retryAt ?? 0))
    steps.push({ kind: 'follow-pr', host });
  return isPastDeadline(team, now) ? steps : [...steps, ...failovers(situation, now), ...dispatch(situation, now)];
}

function attemptStep(situation: TeamSituation, attempt: Attempt, now: number): Step | null {
  const { team, members } = situation;
  const worker = members.find(({ name }) => name === attempt.agent);
  const { host } = worker ?? team;
  const release = (reason: string, more: Partial<Loss> = {}): Step => {
    return { kind: 'release', host, attempt, loss: { kind: 'released', reason, ...more } };
  };
  if (attempt.phase === 'releasing') return { kind: 'save', host, attempt };
  if (attempt.phase === 'verifying') {
    if (situation.tasks.some((task) => task.id === attempt.task && awaitsVerdict(task)))
      return team.status === 'running' ? null : { kind: 'release', host: team.host, attempt, loss: UNREVIEWED };
    // It is judged on the work as that will be without the task that a person is taking out.
    if (team.settings.reverting) return null;
    // A hand-in that needs no verify waits for no run, not even the base's: `task done` is waiting for the answer.
    if (!isQueued(situation, attempt)) return { kind: 'accept', host: team.host, attempt };
    return needsBaseline(team) ? null : { kind: 'verify', host: team.host, attempt };
  }
  if (worker?.wanted !== 'running' || (attempt.phase === 'preparing' && worker.state === 'lost')) {
    // What it left is saved only once its processes are gone.
    if (worker?.pending) return null;
    if (team.status !== 'running') return release(SHUT_DOWN.reason, SHUT_DOWN);
    return release(`${attempt.agent} ${worker?.state === 'exited' ? `exited (${worker.reason})` : 'stopped'}`);
  }
  const allowance = allowanceOf(situation.allowances, worker, now);
  if (attempt.phase === 'preparing') {
    if (team.status !== 'running') return release(SHUT_DOWN.reason, SHUT_DOWN);
    if (allowance && (allowance.level === 'out' || !allowance.ofTask))
      return { kind: 'release', host, attempt, loss: lossAt(allowance) };
    return isPastDeadline(team, now)
      ? release('the --until time passed before it began', { refund: true })
      : { kind: 'start', host, attempt };
  }
  if (pauseOn(situation, host)) return null;
  if (allowance?.level === 'out') {
    // Its work is saved once it has stopped changing.
    if (isBeingStopped(worker)) return null;
    return { kind: 'release', host, attempt, loss: { ...lossAt(allowance), tellWorker: isAtWork(worker.state) } };
  }
  if (worker.history.restarts?.some((at) => at > attempt.startedAt) && hasSpentAWorker(situation, attempt))
    return release(`${attempt.agent} crashed on it, as the worker before it did`, { tellWorker: true });
  const { taskTimeout } = team.settings;
  if (isExcused(situation, attempt) || now - attempt.startedAt - attempt.excusedMs <= taskTimeout) return null;
  return release(`it ran past its time limit of ${formatDuration(taskTimeout)}`, { kind: 'blocked', tellWorker: true });
}

/** A task at its own limit is parked. At any other it waits in the pool, and has used up no attempt. */
function lossAt({ why, ofTask, raise }: Allowance): Loss {
  if (ofTask) return { kind: 'blocked', reason: raise ? `${why} (${raise})` : why };
  return { kind: 'released', reason: `${WOUND_DOWN}${why}`, refund: true };
}

/** Whether the attempt is a hand-in that must wait its turn to be verified. */
export function isQueued({ team, tasks }: TeamSituation, { phase, task }: Attempt): boolean {
  return phase === 'verifying' && tasks.some((each) => each.id === task && needsQueue(team, each));
}

/** Hand-ins take turns, since each is judged on top of those before it. So each queue has one step, for its first. */
export function takeTurns(steps: readonly Step[]): Step[] {
  return steps.flatMap((step) => {
    if (step.kind !== 'accept' && step.kind !== 'verify') return step;
    const [first, ...behind] = steps.flatMap((each) => (each.kind === step.kind ? each.attempt : []));
    return first === step.attempt ? { ...step, behind } : [];
  });
}

/** Whether the attempt's time limit stands still just now. */
export function isExcused(situation: TeamSituation, { agent, phase }: Attempt): boolean {
  const worker = situation.members.find(({ name }) => name === agent);
  if (!worker || phase !== 'working' || pauseOn(situation, worker.host)) return true;
  const { fault, awaitingRoom, windDown } = worker.history;
  return fault !== undefined || awaitingRoom === true || windDown !== undefined;
}

/** Such a task is taken away at each further crash, or it would use up the restarts of one worker after another. */
function hasSpentAWorker({ members, history }: TeamSituation, { task }: Attempt): boolean {
  const spent = members.filter(({ wanted, state }) => wanted === 'stopped' && state === 'exited');
  return spent.some(({ name }) => history.findLast(({ agent }) => agent === name)?.task === task);
}

/** For the capped workers that have work to do, and whose wait is or will be longer than `timings.failover`. */
function failovers({ team, tasks, members, attempts, timings }: TeamSituation, now: number): Step[] {
  const { failover, watchdog } = team.settings;
  const isDue = (agent: Agent): boolean => {
    if (!isWorker(agent) || agent.state !== 'capped' || agent.provider === failover) return false;
    if (agent.wanted !== 'running' || agent.pending) return false;
    const attempt = attempts.find((each) => each.agent === agent.name);
    const hasWork = attempt ? attempt.phase === 'working' : team.sealed && unblockedTasks(tasks).length > 0;
    return hasWork && Math.max(now - agent.since, (agent.resetsAt ?? 0) - now) > timings.failover;
  };
  if (failover === null || !watchdog) return [];
  return members.filter(isDue).map((worker) => ({ kind: 'failover', host: worker.host, worker }));
}

function dispatch(situation: TeamSituation, now: number): Step[] {
  const { team, tasks, members, attempts, shortOfMemory } = situation;
  // Short of memory, a team goes on one task at a time.
  const limit = shortOfMemory ? 1 - attempts.length : members.length;
  if (!team.sealed || !assignsTasks(team) || team.settings.reverting || limit <= 0) return [];
  const free = members.filter((member) => obstacleOf(situation, member, now) === null);
  if (pairUp(tasks, free, attempts).length === 0) return [];
  return [{ kind: 'dispatch', host: team.host, workers: free.map(({ name }) => name), limit }];
}
