import type { Task } from '../../store/schema.ts';
import type { Approval, TaskFindings } from '../../store/tables/checks.ts';
import { shellQuote } from '../../system/shell.ts';
import { oneLine, plural, present } from '../../system/text.ts';

// What the gates found in a task, what of it a person must approve, and the words for both in every view.

const BY_HAND = 'The person who handed it in';

export function awaitsApproval({ approval }: Pick<Task, 'approval'>): boolean {
  return approval?.approvedAt === null;
}

/** A waiver that was needed, and that only the worker gave, needs a person. */
export function approvalOfWaiver({ findings, terms, declared, assignee }: Task): Approval | null {
  if (!findings?.waived || terms?.changesTests) return null;
  const by = declared?.byPerson ? BY_HAND : (assignee ?? '');
  return { of: 'changes-tests', by, why: declared?.changesTests ?? '', approvedAt: null };
}

/** Several gates may each waive tests, or find flaky ones. */
export function joinFindings(first: TaskFindings, second: TaskFindings): TaskFindings {
  const union = (a: string[] = [], b: string[] = []): string[] => [...new Set([...a, ...b])];
  const [old, now] = [first.waived, second.waived];
  return {
    ...first,
    ...second,
    ...(first.flaky && { flaky: union(first.flaky, second.flaky) }),
    ...(old && { waived: { tests: union(old.tests, now?.tests), files: union(old.files, now?.files) } }),
  };
}

/** Follows the task's name. */
export function describeApproval({ of, by, why }: Pick<Approval, 'of' | 'by' | 'why'>): string {
  if (of === 'changes-tests' && why === '') return "changes tests that, as they were, do not pass on the team's result";
  return of === 'skip' ? `was given up by ${by}: "${why}"` : `changes what the tests expect. ${by} says: "${why}"`;
}

export function approveCommand(team: string, ids: readonly string[]): string {
  return `drover task approve ${ids.map(shellQuote).join(' ')} --team ${team}`;
}

/** A summary is a claim, so it is shown with who made it. */
export function quoteSummary({
  summary,
  assignee,
  declared,
}: Pick<Task, 'summary' | 'assignee' | 'declared'>): string | null {
  const author = declared?.byPerson ? BY_HAND : assignee;
  return summary && author ? `${author} says: "${oneLine(summary)}"` : summary;
}

/** What drover measured, to stand beside the summary. */
export function describeFindings(findings: TaskFindings | null): string | null {
  const { diffstat, tests } = findings ?? {};
  const parts = present([
    diffstat && `${plural(diffstat.files, 'file')}, +${diffstat.insertions} -${diffstat.deletions}`,
    tests && `tests: ${tests.added.length} added, ${tests.changed.length} changed, ${tests.removed.length} removed`,
    tests === null && 'tests: judged by exit status alone',
  ]);
  return parts.join('; ') || null;
}
