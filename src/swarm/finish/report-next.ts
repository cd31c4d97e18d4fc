import { assignsTasks } from '../../store/teams.ts';
import { shellQuote } from '../../system/shell.ts';
import { present } from '../../system/text.ts';
import { approveCommand } from '../tasks/findings.ts';
import { isSettled } from '../tasks/graph.ts';
import { isPastDeadline, isUnstaffed } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import { teamRef } from '../workspace/layout.ts';
import { resumeCommand } from './report-budget.ts';
import { type Findings, isPullRequestBehind } from './report-findings.ts';

/** The commands that a person may want to run next, in order. */
export function nextCommands(findings: Findings): string[] {
  const { snapshot, outlook, survey, check, objection, approvals, pullRequest, budget } = findings;
  const { team, tasks, members } = snapshot;
  const blocked = tasks
    .filter(({ status }) => status === 'blocked' && assignsTasks(team))
    .map(({ id }) => `${shellQuote(id)} --team ${team.name}`);
  const worktrees = workspaceOf(team).isolated;
  const from = worktrees ? `${survey.base.slice(0, 12)}...` : `${team.baseCommit.slice(0, 12)}..`;
  const [git, result] = [`git -C ${shellQuote(team.repo)}`, teamRef(team.name, 'result')];
  // A revert of merged work is still to be merged, even if no commit stands.
  const hasCommits = survey.commits.length > 0 || team.settings.reverted !== undefined;
  const mergeable = worktrees && hasCommits && survey.combined !== survey.base && check.status !== 'fail' && !objection;
  const proposed = pullRequest?.problem === null;
  const clashes = worktrees && (!survey.mergesCleanly || !!findings.remote?.conflicts || check.status === 'fail');
  const canGoOn =
    assignsTasks(team) && team.status !== 'archived' && (clashes || !tasks.every(isSettled) || !!budget?.suggested);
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
    canGoOn &&
      (team.status === 'shutdown' || isUnstaffed(members) || isPastDeadline(team, Date.now()) || !!budget?.suggested) &&
      resumeCommand(team.name, budget),
    (pullRequest?.problem || isPullRequestBehind(findings)) && `drover swarm pr ${team.name}`,
    `drover swarm review ${team.name}`,
    `${git} diff ${from}${result}`,
    proposed && `gh pr view ${shellQuote(pullRequest.url ?? '')}`,
    outlook.kind === 'running'
      ? `drover swarm wait ${team.name}`
      : team.status === 'running' && `drover swarm shutdown ${team.name}`,
    mergeable &&
      survey.removed.length + survey.rebased.length + approvals.length === 0 &&
      !survey.mergesCleanly &&
      !survey.needsSigning &&
      `${git} merge ${result}`,
    mergeable && `drover swarm merge-worktrees ${team.name}`,
  ]);
}
