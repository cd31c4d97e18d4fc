import type { JournalEntry, Task } from '../../store/schema.ts';
import { assignsTasks } from '../../store/teams.ts';
import type { Spend } from '../../store/usage.ts';
import type { Judgement } from '../gates/judge-result.ts';
import type { Verified } from '../gates/runs/scratch.ts';
import { sourceOf } from '../sources/index.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import type { Outlook } from '../team/decide/decide.ts';
import type { ApprovalSummary } from './approvals.ts';
import type { RemoteCheck } from './base/meet.ts';
import type { BudgetReport } from './report-budget.ts';
import type { Survey } from './survey.ts';

/** What became of `--auto-pr` or `swarm pr`. `problem` says why the pull request is missing, or lacks this result. */
export interface PullRequest {
  url: string | null;
  problem: string | null;
  state: 'draft' | 'ready' | 'merged' | 'closed';
  /** What was pushed just now, and where to. */
  pushed?: string;
  /** A person has edited drover's text, so the new one is a comment. */
  inComment?: boolean;
  /** The problem is no failure: drover would not go on. `held` if that is only for a hold. */
  refused?: boolean;
  held?: boolean;
}

/** All that a report is made from. */
export interface Findings {
  snapshot: TeamSnapshot;
  /** Whether a good result is to become a pull request. */
  proposes: boolean;
  outlook: Outlook;
  survey: Survey;
  /** Null without a remote that has the base. */
  remote: RemoteCheck | null;
  check: Verified;
  objection: Judgement['objection'];
  approvals: ApprovalSummary[];
  budget: BudgetReport | null;
  /** By task, with what no task used under null. */
  usage: ReadonlyMap<string | null, Spend>;
  pullRequest: PullRequest | null;
  journal: readonly JournalEntry[];
  startedAt: number;
}

/** Where drover hands out no tasks, none is handed in, so a task's commits are those that name it. */
export function commitFinder({ snapshot: { team }, survey }: Findings): (task: Task) => Survey['commits'] {
  if (!assignsTasks(team))
    return (task) => survey.commits.filter(({ subject }) => subject.match(/\w+(?:[.-]\w+)*/g)?.includes(task.id));
  const subjects = new Map(survey.commits.map(({ id, subject }) => [id, subject]));
  // Only a task that brings a commit in has merges among its own.
  return ({ commits, terms }) =>
    commits.map((id) => ({ id, subject: subjects.get(id) ?? (terms?.brings ? `Merge ${terms.brings.from}` : '') }));
}

/** The lines by which the pull request closes issues. */
export function closingLines(findings: Findings): string[] {
  const { team, tasks } = findings.snapshot;
  const commitsOf = commitFinder(findings);
  return sourceOf(team).closes?.(tasks.map((task) => ({ ...task, commits: commitsOf(task) }))) ?? [];
}

/** Whether the work has changed since an open pull request was last updated, and this report does nothing about it. */
export function isPullRequestBehind({ snapshot: { team }, survey, pullRequest }: Findings): boolean {
  const { commit = survey.work, ended } = team.settings.pullRequest ?? {};
  return !pullRequest && !ended && commit !== survey.work;
}
