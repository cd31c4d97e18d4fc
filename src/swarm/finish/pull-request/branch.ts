import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, git, gitList, pushRemoteOf, remoteOf, resolveCommit } from '../../../system/git.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { resultBranch, teamRef } from '../../workspace/layout.ts';
import { transferLfs } from '../../workspace/lfs.ts';

// The team's refs say whose commits the pull request's branch has had: `pushed-ID` are drover's, `theirs/ID` others'.

/** The pull request's branch, and how git reaches it. */
export interface ResultBranch {
  team: Team;
  remote: string;
  name: string;
  options: { env: Environment; timeoutMs: number };
}

/** For one push, with its hooks. */
const REMOTE_TIMEOUT_MS = 5 * 60_000;

export async function branchOf(team: Team, env: Environment): Promise<ResultBranch> {
  const { repo, baseBranch } = team;
  const { url, remote: stored } = team.settings.pullRequest ?? {};
  // A pull request that has no remote stored was pushed to the one that the base tracks.
  const remote = url ? (stored ?? (await remoteOf(repo, baseBranch))) : await pushRemoteOf(repo, baseBranch);
  if (remote === null) throw new Error('the repository has no remote to push to');
  return { team, remote, name: resultBranch(team), options: { env, timeoutMs: REMOTE_TIMEOUT_MS } };
}

/** Null if the remote has no such branch. */
export async function remoteTip({ team, remote, name, options }: ResultBranch): Promise<string | null> {
  const listed = await gitList(team.repo, ['ls-remote', '--', remote, `refs/heads/${name}`], options);
  return listed.find((line) => line.endsWith(`\trefs/heads/${name}`))?.split('\t')[0] ?? null;
}

export async function wasPushed({ repo, name }: Team, commit: string): Promise<boolean> {
  return (await resolveCommit(repo, teamRef(name, `pushed-${commit}`))) !== null;
}

/** Fetches a tip that someone else has pushed, and keeps it as theirs. */
export async function fetchTheirs({ team, remote, options }: ResultBranch, tip: string): Promise<void> {
  const ref = teamRef(team.name, `theirs/${tip}`);
  const flags = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-prune'];
  if (!(await resolveCommit(team.repo, ref)))
    await git(team.repo, ['fetch', ...flags, '--', remote, `${tip}:${ref}`], options);
}

/** It replaces only drover's own commits, so nothing that a person added is lost. False if the branch had it already. */
export async function push(branch: ResultBranch, commit: string): Promise<boolean> {
  const { team, remote, name, options } = branch;
  const [ref, tip] = [`refs/heads/${name}`, await remoteTip(branch)];
  if (tip === commit) return false;
  if (tip !== null) {
    const isOurs = await wasPushed(team, tip);
    if (!isOurs) await fetchTheirs(branch, tip);
    if (!isOurs && (await wasPushed(team, commit)) && (await contains(team.repo, tip, commit))) return false;
    const last = team.settings.pullRequest?.head;
    if (isOurs && last && last !== tip && (await contains(team.repo, last, tip)))
      throw new DroverError(
        'refused',
        `someone has taken ${last.slice(0, 10)} off ${name} on ${remote}, so it was left as it is`,
      );
    const lost = ['for-each-ref', `--merged=${tip}`, `--no-merged=${commit}`, teamRef(team.name, 'theirs/')];
    if ((await git(team.repo, lost)) !== '') {
      const how = team.settings.followPr ? '' : `. To bring them in: drover swarm pr ${team.name} --follow-pr`;
      const why = `${name} on ${remote} has commits that drover did not push, so it was left as it is`;
      throw new DroverError('refused', why + how);
    }
  }
  await git(team.repo, ['update-ref', teamRef(team.name, `pushed-${commit}`), commit]);
  const flags = ['--quiet', '--no-follow-tags', `--force-with-lease=${ref}:${tip ?? ''}`];
  if (skipsPushHook(team)) {
    flags.push('--no-verify');
    await transferLfs(team.repo, 'push', remote, commit, options);
  }
  await git(team.repo, ['push', ...flags, '--', remote, `${commit}:${ref}`], options);
  return true;
}

/** In a checkout that workers share, the pre-push hook would run their code outside the sandbox. */
export function skipsPushHook(team: Team): boolean {
  return !workspaceOf(team).isolated && team.settings.member.permissions === 'sandbox';
}
