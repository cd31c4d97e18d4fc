import type { FailedStep } from '../../../store/tables/teams.ts';
import { isSpent } from '../../../system/budget.ts';
import { isUnreported, sourceOf } from '../../sources/index.ts';
import { prospectsOf } from './obstacles.ts';
import { pauseOn, type TeamSituation } from './situation.ts';
import { isQueued, type Step, takeTurns, wantedSteps } from './steps.ts';

/** How the team's work stands. Its report says the same. */
export type Outlook = { kind: 'running' | 'done' } | { kind: 'stuck'; why: string };

export interface TeamDecision {
  /** The steps to take now. */
  steps: Step[];
  outlook: Outlook;
  /** Why the team has not come to its end. Null once nothing more will happen, not even a report. */
  waiting: string | null;
}

interface StepKind {
  /** What a person is told that it is. The task or worker follows. */
  doing: string;
  /** It waits while the team or its host is held, or the watchdog only observes. */
  pauses?: true;
  /** The team's work has not ended while it is wanted. */
  work?: true;
}

const KINDS: Record<Step['kind'], StepKind> = {
  dispatch: { doing: 'handing out tasks', pauses: true, work: true },
  start: { doing: 'starting', pauses: true, work: true },
  failover: { doing: 'replacing the program of', pauses: true, work: true },
  accept: { doing: 'accepting', work: true },
  verify: { doing: 'verifying', work: true },
  review: { doing: 'starting the review of', pauses: true, work: true },
  'end-review': { doing: 'ending the review of', pauses: true, work: true },
  release: { doing: 'taking back', work: true },
  save: { doing: 'saving the work on', work: true },
  revert: { doing: 'reverting a task', work: true },
  'save-abandoned': { doing: 'saving the abandoned work on' },
  'verify-base': { doing: 'verifying the base' },
  'watch-base': { doing: 'looking at the base', pauses: true },
  'bring-base': { doing: 'bringing in the base', pauses: true },
  'follow-source': { doing: 'updating its tracker' },
  'follow-pr': { doing: 'reading its pull request', pauses: true },
  'end-leftovers': { doing: 'ending what its tasks left running', pauses: true },
  'stop-members': { doing: 'stopping its members' },
  remove: { doing: 'removing what an interrupted `swarm create` left' },
  'renew-report': { doing: 'renewing its report', pauses: true },
  finalize: { doing: 'writing its report', pauses: true },
};

/** A step's budget: the pause after each failure, none longer than a tick. The failure after the last is final. */
const RETRY_MS = [1000, 5000, 30_000, 120_000, Number.POSITIVE_INFINITY];
const MOST_REASONS = 4;

/**
 * What happens next to a team. It is running for as long as it has a step of work or something to wait for. After that
 * it is done, or else stuck. Pure.
 */
export function decideTeam(situation: TeamSituation, now: number): TeamDecision {
  const { team, finalized, timings } = situation;
  const failuresOf = (step: Step): FailedStep | undefined => team.settings.failedSteps?.[keyOf(step)];
  const isLeft = (step: Step): boolean => !isStepSpent(failuresOf(step), now);
  const wanted = wantedSteps(situation, now);
  const stranded = wanted.flatMap((step) => (step.kind === 'release' && !isLeft(step) ? step.attempt.agent : []));
  const { obstacles, impasse } = prospectsOf(situation, stranded, now);
  const running =
    wanted.some((step) => isLeft(step) && isWork(situation, step)) || obstacles.some(({ passes }) => passes);

  const owesReport = !running && team.status === 'running' && team.settings.watchdog && !finalized;
  // Two verify runs at once could clash over a port, and the report says how the base fared.
  const base = wanted.find((step) => step.kind === 'verify-base' && isLeft(step));
  if (owesReport && !base) wanted.push({ kind: 'finalize', host: team.host });
  // A report does these itself.
  const isCovered = ({ kind }: Step): boolean => owesReport && (kind === 'bring-base' || kind === 'renew-report');
  const left = takeTurns(wanted.filter((step) => isLeft(step) && !isCovered(step)));
  const awaited = left.filter(
    (step) =>
      isWork(situation, step) ||
      step.kind === 'finalize' ||
      (owesReport && step === base) ||
      ((step.kind === 'bring-base' || step.kind === 'renew-report') && !pauseOf(situation, step)),
  );

  const describe = (step: Step): string => describeStep(team.name, step, failuresOf(step), now);
  const givenUp = wanted.filter((step) => !isLeft(step)).map(describe);
  const others = obstacles.map(({ why }) => why);
  const why = join(givenUp) || (impasse && [impasse, join(others)].filter(Boolean).join(': '));
  const isDue = (step: Step): boolean => {
    const failures = failuresOf(step)?.at ?? [];
    // A clock that was set back must not put the next try off.
    return Math.abs(now - (failures.at(-1) ?? now)) >= Math.min(RETRY_MS[failures.length - 1] ?? 0, timings.tick);
  };
  const pause = pauseOn(situation, team.host);
  const reasons = [...awaited.map((step) => pauseOf(situation, step) ?? describe(step)), ...givenUp, ...others];
  return {
    steps: left.filter((step) => pauseOf(situation, step) === null && isDue(step)),
    outlook: running ? { kind: 'running' } : why ? { kind: 'stuck', why } : { kind: 'done' },
    waiting: running || awaited.length > 0 ? join(pause ? [pause, ...reasons] : reasons) : null,
  };
}

function isWork(situation: TeamSituation, { kind }: Step): boolean {
  const { team, tasks, attempts } = situation;
  if (kind === 'verify-base') return attempts.some((attempt) => isQueued(situation, attempt));
  if (kind === 'follow-source') return tasks.some(isUnreported) && !sourceOf(team).tracker?.trouble;
  return KINDS[kind].work === true;
}

function pauseOf(situation: TeamSituation, { kind, host }: Step): string | null {
  const mode = situation.hosts.find(({ name }) => name === host)?.mode;
  const paused = KINDS[kind].pauses || mode === 'stopped' || (kind === 'follow-source' && mode === 'observe-only');
  return paused ? pauseOn(situation, host) : null;
}

/** The name under which the step's failures are stored. */
export function keyOf(step: Step): string {
  return `${step.kind} ${'attempt' in step ? step.attempt.id : 'worker' in step ? step.worker.name : step.host}`;
}

/** Failures count until the step succeeds, however slow each try is. */
export function isStepSpent(failed: FailedStep | undefined, now: number): boolean {
  return isSpent(failed?.at, RETRY_MS.length + 1, Number.POSITIVE_INFINITY, now);
}

export function describeStep(team: string, step: Step, failed: FailedStep | undefined, now: number): string {
  const subject = 'attempt' in step ? ` task ${step.attempt.task}` : 'worker' in step ? ` ${step.worker.name}` : '';
  const doing = KINDS[step.kind].doing + subject;
  if (!failed) return `drover is ${doing}`;
  return isStepSpent(failed, now)
    ? `drover has given up ${doing}: ${failed.why} (mend that, then: drover release ${team})`
    : `${doing} has failed, and is tried again: ${failed.why}`;
}

function join(reasons: readonly string[]): string {
  const distinct = [...new Set(reasons)];
  const more = distinct.length - MOST_REASONS;
  return distinct.slice(0, MOST_REASONS).join('; ') + (more > 0 ? `; and ${more} more` : '');
}
