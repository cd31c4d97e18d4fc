import type { Environment } from '../../providers/provider.ts';
import type { Team } from '../../store/schema.ts';
import { assignsTasks } from '../../store/teams.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { baseRepository } from '../../system/gh.ts';
import { contains, gitList, pushRemoteOf, resolveCommit } from '../../system/git.ts';
import { run } from '../../system/run.ts';
import { present } from '../../system/text.ts';

const LOGIN_TIMEOUT_MS = 15_000;

export async function checkAutoPr(team: Team, env: Environment): Promise<string[]> {
  const { autoPr, followPr } = team.settings;
  return autoPr ? checkPullRequest(team, env, followPr ? '--follow-pr' : '--auto-pr') : [];
}

/** Refuses, while the person is still there, what they `asked` for if it could not work. Returns warnings. */
export async function checkPullRequest(
  team: Team,
  env: Environment,
  asked: '--auto-pr' | '--follow-pr' | 'swarm pr',
): Promise<string[]> {
  const { name, repo, baseBranch, settings } = team;
  const refuse = (why: string, remedy: string): DroverError =>
    new DroverError(
      'usage',
      `${asked} needs ${why}.`,
      `${remedy}${asked === 'swarm pr' ? '' : `, or leave out ${asked}`}.`,
    );
  if (asked === '--follow-pr' && (team.status === 'archived' || !assignsTasks(team)))
    throw refuse(`workers that drover can give tasks to, and team ${name} has none`, 'Create a team');
  if (asked === '--follow-pr' && !settings.watchdog)
    throw refuse('the watchdog, which is off for this team', 'Turn it on');
  const path = asked === 'swarm pr' || team.status === 'creating' ? 'PATH' : 'PATH as the team has it';
  if (!findProgram('gh', env.PATH ?? '', repo))
    throw refuse(`the GitHub CLI, and gh is not on ${path}`, 'Install it from https://cli.github.com');
  if (baseBranch === null) throw refuse(`a branch to propose to, and ${repo} is on none`, 'Switch to a branch');
  const remote = await pushRemoteOf(repo, baseBranch);
  if (remote === null)
    throw refuse(`a remote to push to, and ${repo} has no "origin"`, 'Add one with `git remote add origin URL`');
  if (asked === '--follow-pr' && !(await baseRepository({ cwd: repo, env })))
    throw refuse(`a remote on GitHub, and ${repo} has none`, 'Log in to its host with `gh auth login`');

  const target = (await gitList(repo, ['remote'])).includes('upstream') ? 'upstream' : remote;
  const pushed = await resolveCommit(repo, `refs/remotes/${target}/${baseBranch}`);
  const login = await run('gh', ['auth', 'status'], { cwd: repo, env, timeoutMs: LOGIN_TIMEOUT_MS });
  return present([
    login.status !== 0 && 'gh does not seem to be logged in, so the pull request may fail. Run: gh auth login',
    pushed === null &&
      `${target} is not known to have ${baseBranch}, which the pull request needs as its base. Push it.`,
    pushed !== null &&
      !(await contains(repo, pushed, team.baseCommit)) &&
      `${baseBranch} has commits that are not on ${target}. They will be pushed as part of the pull request.`,
    settings.verifyCommand === null && 'With no verify command nothing can pass, so no pull request will be opened.',
  ]);
}
