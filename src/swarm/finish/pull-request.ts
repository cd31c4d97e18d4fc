import type { Context } from '../../agents/context.ts';
import type { Environment } from '../../providers/provider.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { redact } from '../../store/redaction.ts';
import type { Team } from '../../store/schema.ts';
import { changeSettings, getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { messageOf } from '../../system/errors.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { gh } from '../../system/gh.ts';
import { git, remoteOf, resolveCommit } from '../../system/git.ts';
import { oneLine } from '../../system/text.ts';
import { workspaceOf } from '../workspace/index.ts';
import { resultBranch, sharedPath, teamEnvironment, teamRef } from '../workspace/layout.ts';
import { transferLfs } from '../workspace/lfs.ts';
import { signWork } from '../workspace/signing.ts';
import type { FinalizeReport } from './report.ts';
import type { PullRequest } from './report-findings.ts';
import { renderPullRequest } from './report-markdown.ts';
import type { Survey } from './survey.ts';

/** For one push, with its hooks. */
const REMOTE_TIMEOUT_MS = 5 * 60_000;
const BODY_FILE = 'pull-request.md';

/** Pushes the work to the team's result branch and opens its one draft, or updates that draft. Never throws. */
export async function proposeResult(
  ctx: Context,
  team: Team,
  survey: Survey,
  report: FinalizeReport,
): Promise<PullRequest> {
  const branch = resultBranch(team);
  const env = teamEnvironment(ctx.home, team.name);
  let url = team.settings.pullRequest?.url ?? null;
  let held = false;
  // A hold can come at any moment of a long verify or push, so it is read before each thing that others would see.
  const stopIfHeld = async (): Promise<void> => {
    held = (await getTeam(ctx.db, team.name)).held || (await getHost(ctx.db, team.host)).held;
    if (held) throw new Error('the team is on hold. End that: drover release');
  };
  try {
    const earlier = team.settings.pullRequest ? await findPullRequest(team, env, branch) : null;
    url = earlier?.url ?? url;
    if (url !== null && !(earlier?.state === 'OPEN' && earlier.isDraft))
      throw new Error('it is no longer an open draft, so it was left as it is');
    // In a shared checkout the work is on the base already.
    const base = workspaceOf(team).isolated ? survey.base : team.baseCommit;
    const signed = await signWork(team, base, survey.combined, env);
    await stopIfHeld();
    await push(team, env, branch, signed);
    if (url === null) await stopIfHeld();
    else await tellOfApprovals(ctx, team, env, report, { url, body: earlier?.body ?? '' });
    url ??= await openDraft(ctx, team, env, report);
    await remember(ctx, team, url);
    return { url, problem: null };
  } catch (error) {
    // It may quote a remote's address, or what a pre-push hook printed.
    const problem = await redact(ctx.db, { team: team.name }, messageOf(error));
    return { url, problem: oneLine(problem, 500), held };
  }
}

/** It replaces only a commit that drover itself pushed, so nothing that a person added to the branch is lost. */
async function push(team: Team, env: Environment, branch: string, commit: string): Promise<void> {
  const remote = await remoteOf(team.repo, team.baseBranch);
  if (remote === null) throw new Error('the repository has no remote to push to');
  const [ref, options] = [`refs/heads/${branch}`, { env, timeoutMs: REMOTE_TIMEOUT_MS }];
  const listed = (await git(team.repo, ['ls-remote', '--', remote, ref], options)).split('\n');
  const tip = listed.find((line) => line.endsWith(`\t${ref}`))?.split('\t')[0] ?? '';
  if (tip === commit) return;
  if (tip !== '' && !(await resolveCommit(team.repo, teamRef(team.name, `pushed-${tip}`))))
    throw new Error(`${branch} on ${remote} has commits that drover did not push, so it was left as it is`);
  await git(team.repo, ['update-ref', teamRef(team.name, `pushed-${commit}`), commit]);
  const flags = ['--quiet', '--no-follow-tags', `--force-with-lease=${ref}:${tip}`];
  // In a checkout that workers share, the pre-push hook would run their code outside the sandbox.
  if (!workspaceOf(team).isolated && team.settings.member.permissions === 'sandbox') {
    flags.push('--no-verify');
    await transferLfs(team.repo, 'push', remote, commit, options);
  }
  await git(team.repo, ['push', ...flags, '--', remote, `${commit}:${ref}`], options);
}

async function openDraft(ctx: Context, team: Team, env: Environment, report: FinalizeReport): Promise<string> {
  const bodyFile = sharedPath(ctx.home, team.name, BODY_FILE);
  writeWhole(bodyFile, renderPullRequest(report));
  const proposedAwaiting = report.approvals.map(({ task }) => task);
  await changeSettings(ctx.db, team.name, { pullRequest: { url: null }, proposedAwaiting });
  const target = ['--head', resultBranch(team), '--base', team.baseBranch ?? ''];
  const text = ['--title', titleOf(team, report), '--body-file', bodyFile];
  const output = await gh({ cwd: team.repo, env }, ['pr', 'create', '--draft', ...target, ...text]);
  const url = output.match(/https?:\/\/\S+/g)?.at(-1);
  if (!url) throw new Error('gh pr create printed no address');
  return url;
}

/** The draft must say what awaits approval now. A text that a person has edited is kept, and gets a comment. */
async function tellOfApprovals(
  ctx: Context,
  team: Team,
  env: Environment,
  report: FinalizeReport,
  { url, body }: { url: string; body: string },
): Promise<void> {
  const proposedAwaiting = report.approvals.map(({ task }) => task);
  if (proposedAwaiting.join() === (team.settings.proposedAwaiting ?? []).join()) return;
  const bodyFile = sharedPath(ctx.home, team.name, BODY_FILE);
  const isOurs = oneLine(body) === oneLine(readIfExists(bodyFile) ?? '');
  writeWhole(bodyFile, renderPullRequest(report));
  await gh({ cwd: team.repo, env }, ['pr', isOurs ? 'edit' : 'comment', url, '--body-file', bodyFile]);
  await changeSettings(ctx.db, team.name, { proposedAwaiting });
}

/** It names only work that the pull request holds. */
function titleOf({ name }: Team, { epic_id: epic, tasks }: FinalizeReport): string {
  if (epic) return `swarm ${name}: epic ${epic}`;
  const [first, ...more] = tasks.filter(({ status, commits }) => status === 'done' && commits.length > 0);
  if (!first) return `swarm ${name}`;
  return `swarm ${name}: ${first.title.slice(0, 100)}${more.length > 0 ? `, and ${more.length} more` : ''}`;
}

function remember(ctx: Context, team: Team, url: string): Promise<void> {
  return atomically(ctx.db, async (tx) => {
    if (team.settings.pullRequest?.url === url) return;
    await changeSettings(tx, team.name, { pullRequest: { url } });
    await record(tx, aboutTeam(team), { event: 'pull-request', text: `opened the draft pull request ${url}` });
  });
}

/** An answer that cannot be read throws: it must not pass for "there is none". */
async function findPullRequest(
  team: Team,
  env: Environment,
  branch: string,
): Promise<{ url: string; state: string; isDraft: boolean; body: string } | null> {
  const output = await gh({ cwd: team.repo, env }, [
    'pr',
    'list',
    '--head',
    branch,
    '--state',
    'all',
    '--json',
    'url,state,isDraft,body',
  ]);
  if (!/^\s*\[/.test(output)) throw new Error('gh pr list did not say whether there is a pull request');
  return JSON.parse(output)[0] ?? null;
}
