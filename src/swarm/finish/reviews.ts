import type { JournalEntry } from '../../store/schema.ts';
import type { Verdict } from '../team/review/verdict.ts';

/** One verdict, as the report has it. */
export interface ReviewSummary {
  task: string;
  /** The commit that was handed in; null if the task changed nothing. */
  commit: string | null;
  /** The reviewer's program; null for a person. */
  provider: string | null;
  verdict: Verdict;
  reasons: string | null;
}

/** Oldest first. */
export function listReviews(journal: readonly JournalEntry[]): ReviewSummary[] {
  return journal.flatMap(({ event, detail }) =>
    event === 'task-reviewed' ? (detail as unknown as ReviewSummary) : [],
  );
}

/** Follows the task's id. A reviewer's pass must not read like a check's. */
export function describeReview({
  provider,
  verdict,
  reasons,
}: Pick<ReviewSummary, 'provider' | 'verdict' | 'reasons'>): string {
  const by = provider === null ? ' by a person' : `, in the opinion of an agent (${provider})`;
  return `${verdict === 'pass' ? 'passed' : 'rejected'}${by}${reasons ? `: ${reasons}` : ''}`;
}
