import type { Context } from '../../../agents/context.ts';
import { operating } from '../../../store/operator.ts';
import type { Team } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import { getTeam } from '../../../store/teams.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, git, gitList } from '../../../system/git.ts';
import { type Arrival, bringForeign } from '../../gates/foreign/bring.ts';
import { isSettled } from '../../tasks/graph.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamRef } from '../../workspace/layout.ts';
import { fetchTheirs, type ResultBranch, wasPushed } from './branch.ts';

/**
 * Takes what someone else has pushed to the branch into the accepted work. False while that lacks the `head`, so that
 * its checks are not about the team's code. Throws if only a person can go on.
 */
export async function bringTheirs(
  ctx: Context,
  branch: ResultBranch,
  head: string,
  isCurrent: () => Promise<boolean>,
): Promise<boolean> {
  const { team, remote, name } = branch;
  const last = team.settings.pullRequest?.head;
  if (await wasPushed(team, head)) return true;
  await fetchTheirs(branch, head);
  if (await contains(team.repo, workspaceOf(team).isolated ? team.accepted : `refs/heads/${team.baseBranch}`, head))
    return true;
  if (!(await isCurrent())) return false;
  // A merge would bring back what they took out, and have the rest twice.
  if (!(await git(team.repo, ['for-each-ref', `--merged=${head}`, teamRef(team.name, `pushed-${last ?? '*'}`)])))
    throw refusal(
      `someone has rewritten ${name} on ${remote}, so drover leaves it alone. Put back what it pushed, or stop following: drover swarm attach-watchdog ${team.name} --no-follow-pr`,
    );
  const arrival = { commit: head, from: `${remote}/${name}`, remote, task: `pushed-${head.slice(0, 7)}` };
  return bring(ctx, team, arrival);
}

/** For a pull request that conflicts. `spend` takes a round from the budget. */
export async function bringBase(
  ctx: Context,
  { team, remote: own, options }: ResultBranch,
  spend: () => Promise<boolean>,
) {
  const remote = (await gitList(team.repo, ['remote'])).includes('upstream') ? 'upstream' : own;
  const ref = teamRef(team.name, 'fetched');
  await git(
    team.repo,
    ['fetch', '--quiet', '--no-tags', '--', remote, `+refs/heads/${team.baseBranch}:${ref}`],
    options,
  );
  const commit = await git(team.repo, ['rev-parse', ref]);
  if (await contains(team.repo, team.accepted, commit)) return;
  const arrival = { commit, from: `${remote}/${team.baseBranch}`, remote, task: `base-${commit.slice(0, 7)}` };
  if (await spend()) await bring(ctx, team, arrival);
}

/** Whether it is in now. One merge is made at a time, and none a second time. */
async function bring(ctx: Context, team: Team, arrival: Arrival): Promise<boolean> {
  const what = `${arrival.from} at ${arrival.commit.slice(0, 10)}`;
  if (!workspaceOf(team).isolated)
    throw refusal(
      `${team.baseBranch} lacks ${what}, and drover merges nothing into your checkout. Merge that, then: drover swarm pr ${team.name}`,
    );
  const tasks = await listTasks(ctx.db, team.name);
  if (tasks.some((task) => task.terms?.brings && !isSettled(task))) return false;
  if (tasks.some(({ id }) => id === arrival.task))
    throw refusal(`task ${arrival.task} did not bring in ${what}. Retry it, or merge that yourself`);
  const brought = await operating(ctx.db, 'teams', team.name, async () =>
    bringForeign(ctx, await getTeam(ctx.db, team.name), arrival, 'final'),
  );
  if (brought === 'left') throw new Error(`the project cannot be set up on ${what}`);
  return brought === 'in';
}

function refusal(why: string): DroverError {
  return new DroverError('refused', why);
}
