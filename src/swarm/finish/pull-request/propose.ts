import type { Context } from '../../../agents/context.ts';
import type { Environment } from '../../../providers/provider.ts';
import { getHost } from '../../../store/hosts.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import { redact } from '../../../store/redaction.ts';
import { isDropped, refuseIfReverting } from '../../../store/reverts.ts';
import type { Team } from '../../../store/schema.ts';
import { changePullRequest, getTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError, messageOf } from '../../../system/errors.ts';
import { oneLine } from '../../../system/text.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamEnvironment } from '../../workspace/layout.ts';
import { landable } from '../rebase.ts';
import type { FinalizeReport } from '../report.ts';
import type { Findings, PullRequest } from '../report-findings.ts';
import { branchOf, push, wasPushed } from './branch.ts';
import { findPullRequest, openDraft, pageOf, updateText } from './page.ts';

/**
 * Why the work must not be pushed; null if it has passed. Part of a plan may be, where a person has `asked`, or where a
 * pull request is followed and one blocked task would otherwise hold back the others.
 */
export function whyUnfit(
  { snapshot: { team }, outlook, survey, remote, check, objection }: Findings,
  asked: boolean,
): string | null {
  const { followPr, pullRequest } = team.settings;
  const mayBePart = asked || (followPr && pullRequest?.url && outlook.kind === 'stuck');
  const faults = [
    check.status === 'fail' && 'verify failed',
    check.status === 'not_run' && 'nothing can pass without a verify command',
    objection && 'the work did not pass the gates',
    (mayBePart ? !survey.mergesCleanly || remote?.conflicts : survey.conflicts.length > 0) && 'there are conflicts',
    survey.removed.length > 0 && 'the work holds commits that were taken out of the base',
    survey.missing.length > 0 && 'a finished task is missing from the result',
    outlook.kind !== 'done' && !mayBePart && 'not every task is done or skipped',
    outlook.kind !== 'done' && survey.work !== team.accepted && 'the branch has commits of unfinished tasks',
    survey.commits.length === 0 && !pullRequest?.url && 'nothing was committed',
  ];
  return faults.find(Boolean) || null;
}

/**
 * Pushes the work to the team's result branch and opens its one draft, or updates that. `asked` is the environment of
 * the person who runs `swarm pr`. Never throws.
 */
export async function proposeResult(
  ctx: Context,
  findings: Findings,
  report: FinalizeReport,
  asked?: Environment,
): Promise<PullRequest> {
  const { snapshot, survey } = findings;
  const team = await getTeam(ctx.db, snapshot.team.name);
  const { followPr, pullRequest: stored } = team.settings;
  const env = asked ?? teamEnvironment(ctx.home, team.name);
  const outcome: PullRequest = { url: stored?.url ?? null, problem: null, state: stored?.ended ?? 'draft' };
  const unfit = whyUnfit(findings, asked !== undefined);
  if (unfit) return { ...outcome, problem: `${unfit}, so nothing was pushed`, refused: true };
  // A hold or a revert can come at any moment of a long verify or push, so it is read before each thing that others would see.
  const stopIfHeld = async (): Promise<void> => {
    const now = await getTeam(ctx.db, team.name);
    refuseIfReverting(now);
    outcome.held = now.held || (await getHost(ctx.db, team.host)).held;
    if (outcome.held) throw refusal('the team is on hold. End that: drover release');
  };
  try {
    await stopIfHeld();
    const branch = await branchOf(team, env);
    await changePullRequest(ctx.db, team.name, { remote: branch.remote });
    if (!asked && stored?.trouble?.rateLimited && Date.now() < stored.trouble.retryAt)
      throw new Error(stored.trouble.text);
    const page = await pageOf(branch);
    const found = await findPullRequest(page);
    if (outcome.url && !found) throw refusal('it is no longer found on GitHub');
    if (found) {
      const ended = found.state === 'OPEN' ? undefined : found.state === 'MERGED' ? 'merged' : 'closed';
      Object.assign(outcome, { url: found.url, state: ended ?? (found.isDraft ? 'draft' : 'ready') });
      await remember(ctx, team, found.url);
      await changePullRequest(ctx.db, team.name, { ended });
      if (ended && !asked && stored?.commit === survey.work) return outcome;
      if (ended) throw refusal(`it is ${ended}, so it was left as it is`);
      if (!found.isDraft && !asked && !followPr)
        throw refusal(
          `it is no longer an open draft, so it was left as it is. Update it: drover swarm pr ${team.name}`,
        );
    }
    // In a shared checkout the work is on the base already.
    const base = workspaceOf(team).isolated ? survey.base : team.baseCommit;
    const signed = await landable(team, { ...survey, base }, env);
    await stopIfHeld();
    // A drover that was killed right after its push has not said so.
    if ((await push(branch, signed)) || (stored?.head !== signed && (await wasPushed(team, signed)))) {
      outcome.pushed = `${signed.slice(0, 10)} to the branch ${branch.name} on ${branch.remote}`;
      await record(ctx.db, aboutTeam(team), { event: 'pull-request', text: `pushed ${outcome.pushed}` });
    }
    await changePullRequest(ctx.db, team.name, { head: signed });
    const standing = { ...report, tasks: report.tasks.filter((task) => !isDropped(team, task)) };
    if (found) outcome.inComment = await updateText(ctx, page, found, standing);
    else {
      await stopIfHeld();
      outcome.url = await openDraft(ctx, page, standing);
      await remember(ctx, team, outcome.url);
    }
    await changePullRequest(ctx.db, team.name, { commit: survey.work, failures: 0 });
    return outcome;
  } catch (error) {
    if (!outcome.held) await changePullRequest(ctx.db, team.name, { failures: (stored?.failures ?? 0) + 1 });
    // It may quote a remote's address, or what a pre-push hook printed.
    const problem = oneLine(await redact(ctx.db, { team: team.name }, messageOf(error)), 500);
    return { ...outcome, problem, refused: error instanceof DroverError && error.kind === 'refused' };
  }
}

function refusal(why: string): DroverError {
  return new DroverError('refused', why);
}

function remember(ctx: Context, team: Team, url: string): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    if (team.settings.pullRequest?.url === url) return;
    await changePullRequest(tx, team.name, { url });
    await record(tx, aboutTeam(team), { event: 'pull-request', text: `opened the draft pull request ${url}` });
  });
}
