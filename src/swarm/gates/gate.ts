import type { Context } from '../../agents/context.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
import type { Assignment } from '../workspace/contract.ts';

/** Work as a gate sees it: one hand-in, several on top of each other, or a team's whole result. */
export interface Change {
  team: Team;
  tasks: readonly Task[];
  /** The commit that it is compared with: the accepted work, or for the whole result the base. */
  onto: string;
  /** The commit to judge. From the merge gate on, it is what the team's accepted work would become. */
  commit: string;
  purpose: 'task' | 'final';
}

/** One hand-in. `earlier` is what the gates before this one have ruled. */
export type Candidate = Change & Omit<Assignment, 'worker'> & { earlier?: readonly (Ruling & { gate: string })[] };

/** What a gate saw. It is stored in the journal, and a rejection quotes `output` to the worker. */
export interface Evidence {
  output?: string;
  [fact: string]: unknown;
}

/**
 * - `pass`: with `commit`, the later gates judge that one, and it is the one that is accepted. `findings` go to the
 *   tasks with those ids.
 * - `reject`: the work is at fault. `why` completes "Task 3 was not accepted: …".
 * - `pending`: there is no answer yet. The gate has stored what it waits for, and `wantedSteps` parks the hand-in until
 *   that has come. The queue goes on without it.
 * - `error`: drover could not check the work, which is never held against the worker. Throwing says the same.
 */
export type Ruling = { evidence?: Evidence } & (
  | { kind: 'pass'; commit?: string; findings?: Record<string, TaskFindings> }
  | { kind: 'reject'; why: string }
  | { kind: 'pending' }
  | { kind: 'error'; why: string }
);

/** One check that a hand-in must pass. It changes no task, and may be asked about the same hand-in again. */
export interface Gate<Work extends Change = Candidate> {
  /** A person turns it off by this name. */
  name: string;
  /** Whether it runs the project's commands. Such hand-ins wait in one queue, and `task done` does not wait for them. */
  slow: boolean;
  applies(team: Team, task: Task): boolean;
  judge(ctx: Context, work: Work): Promise<Ruling>;
}

/** The gate's ruling, with what it throws as an `error`. */
export function askGate<Work extends Change>(ctx: Context, gate: Gate<Work>, work: Work): Promise<Ruling> {
  return gate.judge(ctx, work).catch((error: unknown): Ruling => {
    // A full disk or a remote that is down is waited out, however long that takes.
    if (isPassing(error)) throw error;
    return { kind: 'error', why: messageOf(error) };
  });
}
