import type { Generated, Selectable } from 'kysely';
import type { Approval, Declared, Review, TaskFindings, Terms } from './checks.ts';

export type TaskStatus = 'open' | 'in_progress' | 'verifying' | 'blocked' | 'skipped' | 'done';

/**
 * How a task's bead stood when the two last agreed. `parked`: drover has blocked it. `held`: bd keeps it from the team,
 * and the task is blocked for that. `foreign`: bd keeps it, and the task is set aside anyway. `closed-elsewhere`: closed
 * in bd while no worker had it. `reopened`: open again after its work was accepted.
 */
export type Mirror = 'open' | 'claimed' | 'parked' | 'held' | 'foreign' | 'closed' | 'closed-elsewhere' | 'reopened';

export interface Task {
  team: string;
  id: string;
  position: number;
  title: string;
  description: string;
  after: string[];
  status: TaskStatus;
  /** Who has it, or had it last. */
  assignee: string | null;
  /** The commit that was handed in; null when the task changed nothing. */
  commit: string | null;
  /** The commits that the task added. */
  commits: string[];
  summary: string | null;
  /** Why it is blocked, or came back to the pool. */
  reason: string | null;
  /** What a person said with `task retry`. */
  note: string | null;
  /** The branch that holds an earlier attempt's unfinished work. */
  saved: string | null;
  /** Attempts since it was added or retried. */
  attempts: number;
  /** Null for a task that has no bead. */
  mirror: Mirror | null;
  terms: Terms | null;
  declared: Declared | null;
  findings: TaskFindings | null;
  review: Review | null;
  approval: Approval | null;
}

/** One assignment of a task to a worker. Unique indexes allow one open attempt per task and one per worker. */
export interface AttemptTable {
  id: Generated<number>;
  team: string;
  task: string;
  agent: string;
  /**
   * `preparing`: its worktree is being set up and the worker has not been told. `releasing`: it is fenced, and its
   * unfinished work is still to be saved.
   */
  phase: 'preparing' | 'working' | 'verifying' | 'releasing' | 'ended';
  /** `abandoned` becomes `released` once the worker's host is back, and has saved the work. */
  outcome: 'done' | 'blocked' | 'released' | 'skipped' | 'abandoned' | null;
  startCommit: string | null;
  /** How often it was handed in and sent back. */
  rejections: number;
  /** Time that does not count towards the task's time limit. */
  excusedMs: number;
  startedAt: number;
  endedAt: number | null;
}

export type Attempt = Selectable<AttemptTable>;

/** That a task, or one of its attempts, was written. Triggers add these rows, and drop the old ones. */
export interface TaskChange {
  seq: number;
  team: string;
  task: string;
}
