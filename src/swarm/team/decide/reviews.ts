import { allowanceOf } from '../../../agents/allowance/allowance.ts';
import { awaitedAmong, isGiven, isReviewer, REVIEW_TRIES } from '../../../store/reviews.ts';
import type { Agent, Attempt } from '../../../store/schema.ts';
import { formatDuration } from '../../../system/duration.ts';
import { pauseOn, type TeamSituation } from './situation.ts';

export type ReviewStep = { host: string; attempt: Attempt; reviewer: Agent } & (
  | { kind: 'review' }
  | { kind: 'end-review'; givenAt: number; why: string }
);

/** The reviewer has one hand-in at a time, for no longer than a worker has a task. */
export function reviewSteps(situation: TeamSituation, now: number): ReviewStep[] {
  const { team, tasks, members, attempts } = situation;
  const reviewer = members.find(isReviewer);
  if (!reviewer || isAway(situation, reviewer)) return [];
  if (allowanceOf(situation.allowances, reviewer, now)?.level === 'out') return [];
  const { name, host, state, history, launchedAt } = reviewer;
  const awaited = awaitedAmong(tasks, attempts);
  const given = awaited.find(isGiven);
  if (!given) {
    // A launch ends whatever else it is doing, but would get round a cap's wait and the budget of restarts.
    if (reviewer.pending || state === 'capped' || state === 'exited') return [];
    const due = awaited.filter(({ review }) => review.failures.length < REVIEW_TRIES);
    return due.map(({ attempt }) => ({ kind: 'review', host, attempt, reviewer }));
  }
  const givenAt = given.review.givenAt ?? now;
  const { taskTimeout } = team.settings;
  const excused = history.fault !== undefined || history.awaitingRoom || history.windDown || pauseOn(situation, host);
  const since = Math.max(givenAt, launchedAt, history.recoveredAt ?? 0, history.wentOnAt ?? 0);
  if (excused || now - since <= taskTimeout) return [];
  const why = `${name} gave no verdict in ${formatDuration(taskTimeout)}`;
  return [{ kind: 'end-review', host, attempt: given.attempt, reviewer, givenAt, why }];
}

/** No step can reach the reviewer. A team leaves the reviewer's host only when that falls silent. */
export function isAway({ team }: TeamSituation, { wanted, state, host }: Agent): boolean {
  return wanted !== 'running' || state === 'lost' || (state === 'unknown' && host !== team.host);
}
