import { PERSON } from '../../store/messages.ts';
import { isDropped } from '../../store/reverts.ts';
import type { Task, Team } from '../../store/schema.ts';
import { assignsTasks, hasUnmetFeedback } from '../../store/teams.ts';
import { listSome, plural, present } from '../../system/text.ts';
import { describeApproval } from '../tasks/findings.ts';
import { describeSpent } from '../tasks/following.ts';
import { isSettled } from '../tasks/graph.ts';
import { checkoutWarning } from '../team/checkout-watch.ts';
import { erasedWarnings } from '../workspace/shared/checkout-copy.ts';
import { describePulled } from './base/meet.ts';
import { describeReworded } from './base/reworded.ts';
import { notesOn } from './notes.ts';
import { listRefusals } from './refusals.ts';
import { describeRest } from './report-budget.ts';
import { commitFinder, type Findings, isPullRequestBehind, type PullRequest } from './report-findings.ts';
import { describeRemoved } from './rewritten.ts';

const BY_PERSON = new RegExp(`^(skipped|dropped) by ${PERSON}(:|$)`);
const PULL_REQUEST = {
  draft: 'Draft pull request',
  ready: 'Pull request',
  merged: 'Merged pull request',
  closed: 'Closed pull request',
};

/** The verdict, in a few sentences. */
export function summarize(findings: Findings): string {
  const { snapshot, outlook, survey, remote, check, objection, approvals, pullRequest } = findings;
  const { tasks, team } = snapshot;
  const { gatesOff = [], untested } = team.settings;
  const count = (status: Task['status']): number => tasks.filter((task) => task.status === status).length;
  const dropped = tasks.filter((task) => isDropped(team, task)).length;
  const verify = { pass: 'verify passed', fail: 'verify FAILED', not_run: 'nothing was verified' }[check.status];
  const clean = remote?.caveat ? `it merges with ${team.baseBranch}` : 'no conflicts';
  const parts = [
    `${count('done')} of ${plural(tasks.length, 'task')} done`,
    count('skipped') > dropped && `${count('skipped') - dropped} skipped`,
    dropped > 0 && `${dropped} dropped`,
    survey.commits.length === 0 && (team.settings.reverted ? 'no commit stands' : 'nothing was committed'),
    survey.missing.length > 0 && `${survey.missing.length} missing from the result`,
    survey.removed.length > 0 && `it holds ${plural(survey.removed.length, 'commit')} removed from the base`,
    verify,
    survey.conflicts.length > 0 ? plural(survey.conflicts.length, 'conflict') : clean,
  ];
  return present([
    `${parts.filter(Boolean).join(', ')}.`,
    remote?.caveat,
    objection && describeObjection(objection),
    check.status === 'not_run' && !untested && 'No verify command was found, and no person chose to have none.',
    approvals.length > 0 &&
      `It is awaiting approval of ${approvals.length > 1 ? 'tasks' : 'task'} ${listSome(approvals.map(({ task }) => task))}.`,
    gatesOff.length > 0 && `Gates turned off: ${gatesOff.join(', ')}.`,
    outlook.kind === 'stuck' && `It cannot go on: ${outlook.why}.`,
    outlook.kind === 'stuck' && describeRest(findings.budget),
    outlook.kind === 'running' && 'It is still at work.',
    hasUnmetFeedback(team) && 'Its rounds of feedback are spent, and some is left.',
    pullRequest?.pushed && `Pushed ${pullRequest.pushed}.`,
    pullRequest &&
      (pullRequest.problem
        ? `${pullRequestFailure(pullRequest)}.`
        : `${PULL_REQUEST[pullRequest.state]}: ${pullRequest.url}`),
  ]).join(' ');
}

function describeObjection({ why, unchecked }: NonNullable<Findings['objection']>): string {
  return `The result ${unchecked ? 'could not be checked' : 'is not accepted'}: ${why}.`;
}

/** Ends a sentence on a verify that has failed. */
export function asOnBase({ baseline, settings }: Team): string {
  return baseline === 'fail' ? `, as it did on the base ${settings.base ? 'by itself' : 'before any work'}` : '';
}

/** What needs a person, most pressing first. */
export function needsAttention(findings: Findings): string[] {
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
  const failure = `Verify failed on the combined work${asOnBase(team)}.`;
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
    findings.remote?.caveat && present([findings.remote.caveat, findings.remote.problem]).join(' '),
    describePulled(team, survey.pulled),
    ...survey.removed.map(
      (commit) => `A merge would bring back ${describeRemoved(commit)}, which was taken out of ${team.baseBranch}.`,
    ),
    ...survey.reworded.map((commit) => describeReworded(team, commit)),
    survey.baseLost && `${team.baseBranch} was deleted. The work builds on ${team.baseCommit.slice(0, 10)}.`,
    ...survey.missing.map((id) => `Task ${id} is marked done, but its commit is not in the result.`),
    pullRequest?.problem && `${pullRequestFailure(pullRequest)}: ${pullRequest.problem}`,
    isPullRequestBehind(findings) &&
      `The pull request ${team.settings.pullRequest?.url} still holds and describes the work as it was earlier.`,
    pullRequest?.inComment &&
      `Someone has edited the pull request's text, so the new one is in a comment. Theirs may name work that no longer stands, and close its issues.`,
    hasUnmetFeedback(team) && describeSpent(team),
    ...tasks.filter(({ status }) => status === 'blocked').map(({ id, reason }) => `Task ${id} is blocked: ${reason}`),
    ...tasks
      .filter(({ status, reason, approval }) => status === 'skipped' && !approval && reason && !BY_PERSON.test(reason))
      .map(({ id, reason }) => `Task ${id} was not done: ${reason}`),
    unstarted && `These tasks are not finished: ${unstarted}`,
    ...troubled.map(({ name, state, reason }) => `${name} is ${state}${reason ? `: ${reason}` : '.'}`),
    ...survey.uncommitted.map(({ path, files }) => `${path} has uncommitted work: ${files.slice(0, 20).join(', ')}`),
    ...survey.unfinished
      .filter(({ branch }) => !survey.drafts.includes(branch))
      .map(({ branch }) => `The branch ${branch} has work that is not in the result.`),
    refused > 0 &&
      `${plural(refused, 'request')} for permission went unanswered and ${refused === 1 ? 'was' : 'were'} refused; check that nothing was left out for that.`,
    empty && `These tasks were closed with no commit${assignsTasks(team) ? '' : ' that names them'}: ${empty}`,
    ...notesOn(findings),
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
