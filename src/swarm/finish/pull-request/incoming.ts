import type { Context } from '../../../agents/context.ts';
import { operating } from '../../../store/operator.ts';
import type { Team } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import { getTeam } from '../../../store/teams.ts';
import { DroverError } from '../../../system/errors.ts';
import { contains, git } from '../../../system/git.ts';
import { type Arrival, bringForeign } from '../../gates/foreign/bring.ts';
import { isSettled } from '../../tasks/graph.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { teamRef } from '../../workspace/layout.ts';
import { baseTaskId } from '../base/follow.ts';
import { meet, remoteSide, whyLeftAlone } from '../base/meet.ts';
import { watchBase } from '../base/watch.ts';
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
export async function bringBase(ctx: Context, branch: ResultBranch, spend: () => Promise<boolean>): Promise<void> {
  const team = await watchBase(ctx, branch.team, 0);
  const [side, problem] = [await remoteSide(team), team.settings.watched?.remote?.problem];
  if (problem || !side) throw new Error(problem ?? `the remote has no branch ${team.baseBranch}`);
  if (await contains(team.repo, team.accepted, side.commit)) return;
  const why = await whyLeftAlone(team, team.settings.watched?.local ?? team.baseCommit, side);
  const { removed, rebases, replaces } = await meet(ctx.db, team, side, team.accepted);
  if (why || (removed.length > 0 && !rebases))
    throw refusal(why ?? `the work has commits that were taken out of ${side.from}`);
  if (await spend()) await bring(ctx, team, { ...side, replaces, task: baseTaskId(side) });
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
