import { type ShownSpend, showSpend } from '../../agents/usage/shown.ts';
import { kindOf } from '../../store/events.ts';
import { isPersonsDoing } from '../../store/journal.ts';
import type { Task, Team } from '../../store/schema.ts';
import type { GateName } from '../../store/tables/checks.ts';
import { hasUnmetFeedback } from '../../store/teams.ts';
import { totalSpend } from '../../store/usage.ts';
import { isoTime } from '../../system/clock.ts';
import type { Home } from '../../system/home.ts';
import type { Judgement } from '../gates/judge-result.ts';
import { sourceOf } from '../sources/index.ts';
import type { Check } from '../workspace/commands/project-command.ts';
import { REPORT_FILES, reportPath } from '../workspace/layout.ts';
import type { ApprovalSummary } from './approvals.ts';
import { type Failure, failureOfResult, failureOfTask } from './failures.ts';
import { notesOn } from './notes.ts';
import { listRefusals, type RefusalSummary } from './refusals.ts';
import type { BudgetReport } from './report-budget.ts';
import { closingLines, commitFinder, type Findings, type PullRequest } from './report-findings.ts';
import { nextCommands } from './report-next.ts';
import { needsAttention, summarize } from './report-words.ts';
import { listReviews, type ReviewSummary } from './reviews.ts';
import type { Conflict, Survey } from './survey.ts';

/** `finalize-report.json`. People's scripts read its keys. */
export interface FinalizeReport {
  team_id: string;
  epic_id: string | null;
  /** False while the team is still at work: the report is then only of how things stand. */
  final: boolean;
  ok: boolean;
  /** True when only a person's approval keeps it from being ok. */
  awaiting_approval: boolean;
  /** What a person has yet to approve. */
  approvals: ApprovalSummary[];
  summary: string;
  /** What needs a person, most pressing first. */
  attention: string[];
  /** Null for a team with no `--budget`. */
  budget: BudgetReport | null;
  /** What the team had used when this was written. */
  spend: ShownSpend | null;
  isolation: Team['settings']['isolation'];
  base_branch: string | null;
  base_commit: string;
  /** The commit that verify ran on. */
  result_commit: string;
  verify_command: string | null;
  verify_status: Check['status'];
  verify_exit_code: number | null;
  verify_duration_seconds: number;
  /** How many results of tests were read; null if only the exit status could be judged. */
  verify_tests: number | null;
  /** What a gate holds against the whole result. */
  objection: Judgement['objection'];
  /** What fails in the result, and what each unfinished task was last sent back for. */
  failures: Failure[];
  gates_off: GateName[];
  /** What a reader of the work should know, though it stops nothing. `attention` has these too. */
  notes: string[];
  total_commits: string;
  tasks: (Pick<Task, ReportedField> & { commits: Survey['commits']; spend: ShownSpend | null })[];
  conflicts: Conflict[];
  unfinished: Survey['unfinished'];
  uncommitted: Survey['uncommitted'];
  pr_url: string | null;
  /** The lines by which its pull request closes issues, such as "Closes #12". */
  closes: string[];
  /** What this report did about the pull request; null if it did not try. */
  pull_request: PullRequest | null;
  /** The permissions that drover refused because nobody was there to give them. */
  refused: RefusalSummary[];
  /** Every verdict of `--review`. */
  reviews: ReviewSummary[];
  watchdog: { at: string; agent: string | null; event: string; text: string }[];
  next: string[];
  started_at: string;
  finished_at: string;
  report_md_path: string;
}

type ReportedField =
  'id' | 'title' | 'status' | 'assignee' | 'summary' | 'reason' | 'terms' | 'declared' | 'findings' | 'approval';

export function buildReport(home: Home, findings: Findings): FinalizeReport {
  const { snapshot, survey, check, journal, approvals } = findings;
  const { team, tasks } = snapshot;
  const commitsOf = commitFinder(findings);
  return {
    team_id: team.name,
    epic_id: sourceOf(team).tracker?.epic ?? null,
    final: findings.outlook.kind !== 'running',
    ok: isSound(findings) && approvals.length === 0,
    awaiting_approval: isSound(findings) && approvals.length > 0,
    approvals,
    summary: summarize(findings),
    attention: needsAttention(findings),
    budget: findings.budget,
    spend: showSpend(totalSpend([...findings.usage.values()])),
    isolation: team.settings.isolation,
    base_branch: team.baseBranch,
    base_commit: survey.base,
    result_commit: survey.combined,
    verify_command: team.settings.verifyCommand,
    verify_status: check.status,
    verify_exit_code: check.exitCode,
    verify_duration_seconds: Math.round(check.durationMs / 1000),
    verify_tests: check.tests?.length ?? null,
    objection: findings.objection,
    failures: [
      failureOfResult(check, findings.objection) ?? [],
      ...tasks.map((task) => failureOfTask(journal, task) ?? []),
    ].flat(),
    gates_off: team.settings.gatesOff ?? [],
    notes: notesOn(findings),
    total_commits: String(survey.commits.length),
    tasks: tasks.map((task) => {
      const { id, title, status, assignee, summary, reason, terms, declared, findings: found, approval } = task;
      const checks = { terms, declared, findings: found, approval };
      const spend = showSpend(findings.usage.get(id));
      return { id, title, status, assignee, summary, reason, commits: commitsOf(task), ...checks, spend };
    }),
    conflicts: survey.conflicts,
    unfinished: survey.unfinished,
    uncommitted: survey.uncommitted,
    pr_url: findings.pullRequest?.url ?? team.settings.pullRequest?.url ?? null,
    pull_request: findings.pullRequest,
    closes: closingLines(findings),
    refused: listRefusals(journal),
    reviews: listReviews(journal),
    watchdog: journal
      .filter((entry) => !kindOf(entry.event).routine && !isPersonsDoing(entry))
      .map(({ at, agent, event, text }) => ({ at: isoTime(at), agent, event, text })),
    next: nextCommands(findings),
    started_at: isoTime(findings.startedAt),
    finished_at: isoTime(Date.now()),
    report_md_path: reportPath(home, team, REPORT_FILES.markdown),
  };
}

/** Whether the work would be ok with every approval given. */
function isSound({ snapshot, outlook, survey, check, objection }: Findings): boolean {
  const faults = survey.missing.length + survey.conflicts.length + survey.removed.length;
  const passed = check.status === 'not_run' ? snapshot.team.settings.untested === true : check.status === 'pass';
  return outlook.kind === 'done' && faults === 0 && passed && objection === null && !hasUnmetFeedback(snapshot.team);
}
