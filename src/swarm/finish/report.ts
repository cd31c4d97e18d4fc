import { kindOf } from '../../store/events.ts';
import { PERSON } from '../../store/messages.ts';
import type { JournalEntry, Task, Team } from '../../store/schema.ts';
import type { GateName } from '../../store/tables/checks.ts';
import { assignsTasks } from '../../store/teams.ts';
import { isoTime } from '../../system/clock.ts';
import type { Home } from '../../system/home.ts';
import { shellQuote } from '../../system/shell.ts';
import { listSome, plural, present } from '../../system/text.ts';
import type { Judgement } from '../gates/judge-result.ts';
import type { Verified } from '../gates/runs/scratch.ts';
import { sourceOf } from '../sources/index.ts';
import { approveCommand, describeApproval } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import { checkoutWarning } from '../team/checkout-watch.ts';
import type { Outlook } from '../team/decide/decide.ts';
import type { Check } from '../workspace/commands/project-command.ts';
import { workspaceOf } from '../workspace/index.ts';
import { REPORT_FILES, reportPath, teamRef } from '../workspace/layout.ts';
import { erasedWarnings } from '../workspace/shared/checkout-copy.ts';
import type { ApprovalSummary } from './approvals.ts';
import { notesOn } from './notes.ts';
import { listRefusals, type RefusalSummary } from './refusals.ts';
import { listReviews, type ReviewSummary } from './reviews.ts';
import { describeRemoved, describeReworded } from './rewritten.ts';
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
  gates_off: GateName[];
  /** What a reader of the work should know, though it stops nothing. `attention` has these too. */
  notes: string[];
  total_commits: string;
  tasks: (Pick<Task, ReportedField> & { commits: Survey['commits'] })[];
  conflicts: Conflict[];
  unfinished: Survey['unfinished'];
  uncommitted: Survey['uncommitted'];
  pr_url: string | null;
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

/** What became of `--auto-pr`. `problem` says why the pull request is missing, or lacks this result. */
export interface PullRequest {
  url: string | null;
  problem: string | null;
  /** The problem is only a hold. */
  held?: boolean;
}

export interface Findings {
  snapshot: TeamSnapshot;
  /** Whether a good result is to become a pull request. */
  proposes: boolean;
  outlook: Outlook;
  survey: Survey;
  check: Verified;
  objection: Judgement['objection'];
  approvals: ApprovalSummary[];
  pullRequest: PullRequest | null;
  journal: readonly JournalEntry[];
  startedAt: number;
}

const BY_PERSON = new RegExp(`^skipped by ${PERSON}(:|$)`);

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
    gates_off: team.settings.gatesOff ?? [],
    notes: notesOn(snapshot, check),
    total_commits: String(survey.commits.length),
    tasks: tasks.map((task) => {
      const { id, title, status, assignee, summary, reason, terms, declared, findings: found, approval } = task;
      const checks = { terms, declared, findings: found, approval };
      return { id, title, status, assignee, summary, reason, commits: commitsOf(task), ...checks };
    }),
    conflicts: survey.conflicts,
    unfinished: survey.unfinished,
    uncommitted: survey.uncommitted,
    pr_url: findings.pullRequest?.url ?? team.settings.pullRequest?.url ?? null,
    refused: listRefusals(journal),
    reviews: listReviews(journal),
    watchdog: journal
      .filter(({ event }) => !kindOf(event).routine)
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
  return outlook.kind === 'done' && faults === 0 && passed && objection === null;
}

/** Where drover hands out no tasks, none is handed in, so a task's commits are those that name it. */
function commitFinder({ snapshot: { team }, survey }: Findings): (task: Task) => Survey['commits'] {
  if (!assignsTasks(team))
    return (task) => survey.commits.filter(({ subject }) => subject.match(/\w+(?:[.-]\w+)*/g)?.includes(task.id));
  const subjects = new Map(survey.commits.map(({ id, subject }) => [id, subject]));
  return (task) => task.commits.map((id) => ({ id, subject: subjects.get(id) ?? '' }));
}

function summarize(findings: Findings): string {
  const { snapshot, outlook, survey, check, objection, approvals, pullRequest } = findings;
  const { tasks, team } = snapshot;
  const { gatesOff = [], untested } = team.settings;
  const count = (status: Task['status']): number => tasks.filter((task) => task.status === status).length;
  const verify = { pass: 'verify passed', fail: 'verify FAILED', not_run: 'nothing was verified' }[check.status];
  const parts = [
    `${count('done')} of ${plural(tasks.length, 'task')} done`,
    count('skipped') > 0 && `${count('skipped')} skipped`,
    survey.commits.length === 0 && 'nothing was committed',
    survey.missing.length > 0 && `${survey.missing.length} missing from the result`,
    survey.removed.length > 0 && `it holds ${plural(survey.removed.length, 'commit')} removed from the base`,
    verify,
    survey.conflicts.length > 0 ? plural(survey.conflicts.length, 'conflict') : 'no conflicts',
  ];
  return present([
    `${parts.filter(Boolean).join(', ')}.`,
    objection && describeObjection(objection),
    check.status === 'not_run' && !untested && 'No verify command was found, and no person chose to have none.',
    approvals.length > 0 &&
      `It is awaiting approval of ${approvals.length > 1 ? 'tasks' : 'task'} ${listSome(approvals.map(({ task }) => task))}.`,
    gatesOff.length > 0 && `Gates turned off: ${gatesOff.join(', ')}.`,
    outlook.kind === 'stuck' && `It cannot go on: ${outlook.why}.`,
    outlook.kind === 'running' && 'It is still at work.',
    pullRequest &&
      (pullRequest.problem ? `${pullRequestFailure(pullRequest)}.` : `Draft pull request: ${pullRequest.url}`),
  ]).join(' ');
}

function describeObjection({ why, unchecked }: NonNullable<Findings['objection']>): string {
  return `The result ${unchecked ? 'could not be checked' : 'is not accepted'}: ${why}.`;
}

function needsAttention(findings: Findings): string[] {
  const { snapshot, outlook, survey, check, objection, pullRequest } = findings;
  const { team, tasks, members } = snapshot;
  const ids = (which: (task: Task) => boolean): string =>
    tasks
      .filter(which)
      .map(({ id }) => id)
      .join(', ');
  const commitsOf = commitFinder(findings);
  const unstarted = ids((task) => !isSettled(task) && task.status !== 'blocked');
  // One that was done before the team began has neither a worker nor a summary.
  const empty = ids(
    (task) => task.status === 'done' && commitsOf(task).length === 0 && !!(task.assignee || task.summary),
  );
  const failure = `Verify failed on the combined work${team.baseline === 'fail' ? ', as it did on the base before any work' : ''}.`;
  const refused = listRefusals(findings.journal).length;
  const troubled = members.filter(({ state }) =>
    ['blocked', 'errored', 'stalled', 'exited', 'lost', 'unknown'].includes(state),
  );
  return present([
    ...erasedWarnings(findings.journal),
    ...findings.approvals.map((each) => `Awaiting approval: task ${each.task} ${describeApproval(each)}`),
    outlook.kind === 'stuck' && `The team cannot go on: ${outlook.why}.`,
    check.status === 'fail' && failure,
    objection && describeObjection(objection),
    checkoutWarning(team, findings.journal),
    ...survey.conflicts.map(({ branches, files }) => `${branches.join(' and ')} conflict in: ${files.join(', ')}`),
    !survey.mergesCleanly &&
      check.status !== 'not_run' &&
      'Since the work conflicts with the base, it was verified without the newer commits of the base.',
    ...survey.removed.map(
      (commit) => `A merge would bring back ${describeRemoved(commit)}, which was taken out of ${team.baseBranch}.`,
    ),
    ...survey.reworded.map((commit) => describeReworded(team, commit)),
    survey.baseLost && `${team.baseBranch} was deleted. The work builds on ${team.baseCommit.slice(0, 10)}.`,
    ...survey.missing.map((id) => `Task ${id} is marked done, but its commit is not in the result.`),
    pullRequest?.problem && `${pullRequestFailure(pullRequest)}: ${pullRequest.problem}`,
    ...tasks.filter(({ status }) => status === 'blocked').map(({ id, reason }) => `Task ${id} is blocked: ${reason}`),
    ...tasks
      .filter(({ status, reason, approval }) => status === 'skipped' && !approval && reason && !BY_PERSON.test(reason))
      .map(({ id, reason }) => `Task ${id} was not done: ${reason}`),
    unstarted && `These tasks are not finished: ${unstarted}`,
    ...troubled.map(({ name, state, reason }) => `${name} is ${state}${reason ? `: ${reason}` : '.'}`),
    ...survey.uncommitted.map(({ path, files }) => `${path} has uncommitted work: ${files.slice(0, 20).join(', ')}`),
    ...survey.unfinished.map(({ branch }) => `The branch ${branch} has work that is not in the result.`),
    refused > 0 &&
      `${plural(refused, 'request')} for permission went unanswered and ${refused === 1 ? 'was' : 'were'} refused; check that nothing was left out for that.`,
    empty && `These tasks were closed with no commit${assignsTasks(team) ? '' : ' that names them'}: ${empty}`,
    ...notesOn(snapshot, check),
    check.status === 'not_run' && 'No verify command was set, so the work has not been tested.',
    findings.proposes &&
      !pullRequest &&
      outlook.kind !== 'running' &&
      'Nothing was pushed: a pull request needs commits, every task done or skipped, a pass and no conflict.',
  ]);
}

function pullRequestFailure({ url }: PullRequest): string {
  return url ? `The pull request ${url} was not updated` : 'No pull request was opened';
}

function nextCommands(findings: Findings): string[] {
  const { snapshot, outlook, survey, check, objection, approvals, pullRequest } = findings;
  const { team, tasks } = snapshot;
  const blocked = tasks
    .filter(({ status }) => status === 'blocked' && assignsTasks(team))
    .map(({ id }) => `${shellQuote(id)} --team ${team.name}`);
  const worktrees = workspaceOf(team).isolated;
  const from = worktrees ? `${survey.base.slice(0, 12)}...` : `${team.baseCommit.slice(0, 12)}..`;
  const [git, result] = [`git -C ${shellQuote(team.repo)}`, teamRef(team.name, 'result')];
  const mergeable =
    worktrees && survey.commits.length > 0 && survey.combined !== survey.base && check.status !== 'fail' && !objection;
  const proposed = pullRequest?.problem === null;
  return present([
    ...approvals.map(
      ({ task, of }) => `drover task ${of === 'skip' ? 'show' : 'diff'} ${shellQuote(task)} --team ${team.name}`,
    ),
    approvals.length > 0 &&
      approveCommand(
        team.name,
        approvals.map(({ task }) => task),
      ),
    check.status === 'not_run' &&
      !team.settings.untested &&
      team.status === 'running' &&
      `drover swarm attach-watchdog ${team.name} --verify-cmd "…"`,
    ...blocked.flatMap((task) => [`drover task diff ${task}`, `drover task retry ${task} --note "…"`]),
    check.status === 'fail' &&
      outlook.kind === 'done' &&
      team.status === 'running' &&
      assignsTasks(team) &&
      `drover task add "Make the verify command pass" --team ${team.name}`,
    pullRequest?.problem && `drover swarm finalize ${team.name}`,
    `${git} diff ${from}${result}`,
    proposed && `gh pr view ${shellQuote(pullRequest.url ?? '')}`,
    outlook.kind === 'running'
      ? `drover swarm wait ${team.name}`
      : team.status === 'running' && `drover swarm shutdown ${team.name}`,
    mergeable &&
      survey.removed.length + approvals.length === 0 &&
      !survey.mergesCleanly &&
      !survey.needsSigning &&
      `${git} merge ${result}`,
    mergeable && `drover swarm merge-worktrees ${team.name}`,
  ]);
}
