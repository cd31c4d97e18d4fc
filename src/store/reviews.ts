import { findAgent } from './agents.ts';
import type { Agent, Attempt, Db, Task } from './schema.ts';
import type { Review } from './tables/checks.ts';
import { heldAttempt, openAttempts } from './tasks.ts';

export const REVIEWER_SLOT = -1;

/** How many conversations the reviewer gets for one hand-in. After that it waits for a person. */
export const REVIEW_TRIES = 2;

/** A hand-in that has passed the other gates, and has no verdict yet. */
export interface AwaitedReview {
  task: Task;
  attempt: Attempt;
  review: Review;
}

export function isReviewer({ slot }: Pick<Agent, 'slot'>): boolean {
  return slot === REVIEWER_SLOT;
}

export function awaitsVerdict({ status, review }: Task): boolean {
  return status === 'verifying' && review?.verdict === null;
}

/** Oldest attempt first. `attempts` are the open ones. */
export function awaitedAmong(tasks: readonly Task[], attempts: readonly Attempt[]): AwaitedReview[] {
  if (!attempts.some(({ phase }) => phase === 'verifying')) return [];
  return tasks
    .filter(awaitsVerdict)
    .flatMap((task) => {
      const attempt = attempts.find((each) => each.task === task.id);
      return attempt && task.review ? { task, attempt, review: task.review } : [];
    })
    .sort((a, b) => a.attempt.id - b.attempt.id);
}

export async function awaitedReviews(db: Db, team: string): Promise<AwaitedReview[]> {
  const tasks = await db
    .selectFrom('tasks')
    .selectAll()
    .where('team', '=', team)
    .where('status', '=', 'verifying')
    .execute();
  return awaitedAmong(tasks, await openAttempts(db, { team }));
}

/** Whether the reviewer has it now. It has one at most. */
export function isGiven({ review }: AwaitedReview): boolean {
  return review.givenAt !== null;
}

/** What this agent is reviewing, if it is a reviewer. */
export async function reviewInHand(db: Db, agent: Pick<Agent, 'slot' | 'team'>): Promise<AwaitedReview | null> {
  if (!isReviewer(agent) || agent.team === null) return null;
  return (await awaitedReviews(db, agent.team)).find(isGiven) ?? null;
}

/** The attempt on which a member owes work: a worker's own until it hands in, or the one that a reviewer has. */
export async function owedAttempt(db: Db, name: string): Promise<Attempt | null> {
  const held = await heldAttempt(db, name);
  if (held) return held.phase === 'working' ? held : null;
  const agent = await findAgent(db, name);
  return (agent && (await reviewInHand(db, agent))?.attempt) ?? null;
}
