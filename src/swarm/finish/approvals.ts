import type { Task, Team } from '../../store/schema.ts';
import type { Approval } from '../../store/tables/checks.ts';
import { git } from '../../system/git.ts';
import { awaitsApproval } from '../tasks/findings.ts';

/** A decision that awaits a person's approval, as the report has it. */
export interface ApprovalSummary extends Pick<Approval, 'of' | 'by' | 'why'> {
  task: string;
  title: string;
  /** The old tests that no longer hold, the files concerned, and what the task did to those. Empty for a skip. */
  tests: string[];
  files: string[];
  diff: string;
}

const DIFF_CHARACTERS = 20_000;
/** git takes only so many paths on a command line. */
const MAX_PATHS = 200;

export async function readApprovals(team: Team, tasks: readonly Task[]): Promise<ApprovalSummary[]> {
  const approvals: ApprovalSummary[] = [];
  for (const task of tasks) {
    if (!task.approval || !awaitsApproval(task)) continue;
    const { of, by, why } = task.approval;
    const { tests = [], files = [] } = task.findings?.waived ?? {};
    approvals.push({
      task: task.id,
      title: task.title,
      of,
      by,
      why,
      tests,
      files,
      diff: await diffOf(team, task, files),
    });
  }
  return approvals;
}

async function diffOf({ name, repo }: Team, { id, findings }: Task, files: readonly string[]): Promise<string> {
  const command = ['--literal-pathspecs', 'diff-tree', '-p', '-M', '--no-color'];
  const parts: string[] = [];
  for (const stretch of findings?.stretches ?? [])
    parts.push(await git(repo, [...command, ...stretch, '--', ...(files.length > MAX_PATHS ? [] : files)]));
  const diff = parts.filter(Boolean).join('\n');
  if (diff.length <= DIFF_CHARACTERS) return diff;
  const rest = `The diff goes on. See it all: drover task diff ${id} --team ${name}`;
  return `${diff.slice(0, diff.lastIndexOf('\n', DIFF_CHARACTERS))}\n\n${rest}`;
}
