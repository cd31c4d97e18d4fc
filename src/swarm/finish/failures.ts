import type { JournalEntry, Task } from '../../store/schema.ts';
import type { Ruling } from '../gates/gate.ts';
import type { Verified } from '../gates/runs/scratch.ts';
import { fails } from '../gates/tests/compare.ts';
import { failing, quoteFailure } from '../gates/tests/trial.ts';
import { isSettled } from '../tasks/graph.ts';

/** What failed, and what it printed. */
export interface Failure {
  /** Null for the team's whole result. */
  task: string | null;
  why: string;
  output: string;
}

export type NamedRuling = Ruling & { gate: string };

/** The gates' rulings on each hand-in of the task, oldest first. */
export function rulingsFor(journal: readonly JournalEntry[], task: string): NamedRuling[][] {
  return journal.flatMap(({ detail }) =>
    detail?.task === task && Array.isArray(detail.gates) ? [detail.gates as NamedRuling[]] : [],
  );
}

export function failureOfResult(
  check: Verified,
  objection: Omit<Failure, 'task'> | null,
): (Failure & { task: null }) | null {
  if (check.status !== 'fail') return objection && { task: null, why: objection.why, output: objection.output };
  const output = quoteFailure(failing(check.tests?.filter(fails) ?? []), check);
  return { task: null, why: 'verify fails on the combined work', output };
}

/** Why a gate sent back the last hand-in of a task that is still not finished. */
export function failureOfTask(journal: readonly JournalEntry[], task: Task): Failure | null {
  const last = isSettled(task) ? undefined : rulingsFor(journal, task.id).at(-1)?.at(-1);
  return last?.kind === 'reject' ? { task: task.id, why: last.why, output: last.evidence?.output ?? '' } : null;
}

export function describeFailure({ task, why }: Failure): string {
  return task === null ? `The whole result: ${why}` : `Task ${task} was last sent back because ${why}`;
}
