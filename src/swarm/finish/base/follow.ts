import type { Context } from '../../../agents/context.ts';
import type { Task, Team } from '../../../store/schema.ts';
import type { Foreign } from '../../../store/tables/checks.ts';
import { listTasks } from '../../../store/tasks.ts';
import { changeSettings, getTeam } from '../../../store/teams.ts';
import { contains } from '../../../system/git.ts';
import { needsBaseline, verifyBase } from '../../gates/baseline.ts';
import { type Arrival, type Brought, bringForeign } from '../../gates/foreign/bring.ts';
import type { Purpose } from '../../gates/runs/scratch.ts';
import { apply } from '../../tasks/apply.ts';
import { isFollowing } from '../../tasks/following.ts';
import { isSettled } from '../../tasks/graph.ts';
import { baseKey, followsBase, goesToRemote, isBaseDue } from '../../team/decide/base.ts';
import type { Side } from '../rewritten.ts';
import { baseTip } from '../survey.ts';
import { localSide, meet, remoteSide, whyLeftAlone } from './meet.ts';
import { takeBack } from './take-back.ts';
import { watchBase } from './watch.ts';

// The base is followed in two places: the person's branch, and the same branch on the remote. Once a team has its report
// they are only checked, so that nothing but a conflict or a failure makes a new one.

const PREFIX = 'base-';

export function baseTaskId({ commit }: Side): string {
  return PREFIX + commit.slice(0, 7);
}

/** Brings the base in, if it has moved. True if that has added a task. See `bringForeign` for who may call it. */
export async function followBase(ctx: Context, name: string, purpose: Purpose): Promise<boolean> {
  await takeBack(ctx, await getTeam(ctx.db, name));
  const team = await getTeam(ctx.db, name);
  // A report tries again what could not be set up before.
  if (purpose === 'final' ? !followsBase(team) || team.settings.reverting : !isBaseDue(team)) return false;
  const outcomes = await bringSides(ctx, team, purpose, team.verdict ? 'tests' : undefined);
  if (!outcomes.includes('stale')) await changeSettings(ctx.db, name, { baseTried: baseKey(team) });
  return outcomes.includes('task');
}

/** Before a report: fetches the base and brings it in, once, so that a busy one cannot put the report off for ever. */
export async function catchUp(ctx: Context, team: Team): Promise<boolean> {
  await watchBase(ctx, team, 0);
  if (await followBase(ctx, team.name, 'final')) return true;
  const now = await getTeam(ctx.db, team.name);
  if (now.settings.base !== team.settings.base && needsBaseline(now)) await verifyBase(ctx, now, 'final');
  return false;
}

/** After a report's verify, which may have been long: the team with news of its base. Null if that has become a task. */
export async function lookAgain(ctx: Context, before: Team): Promise<Team | null> {
  const team = await watchBase(ctx, before, before.settings.watched?.remote?.problem ? Number.POSITIVE_INFINITY : 0);
  const hasMoved = followsBase(team) && baseKey(team) !== baseKey(before);
  return hasMoved && (await bringSides(ctx, team, 'final', 'conflicts')).includes('task') ? null : team;
}

async function bringSides(
  ctx: Context,
  seen: Team,
  purpose: Purpose,
  onlyCheck: Arrival['onlyCheck'],
): Promise<Brought[]> {
  const { name, repo } = seen;
  const tip = await baseTip(seen);
  const [local, remote] = [tip === null ? null : localSide(seen, tip), await remoteSide(seen)];
  const sides = [local, remote].filter((side) => side !== null);
  await withdraw(ctx, name, 'the base no longer has that commit', async ({ commit }) => {
    for (const side of sides) if (await contains(repo, side.commit, commit)) return false;
    return true;
  });

  const outcomes: Brought[] = [];
  for (const side of sides) {
    const [team, tasks] = [await getTeam(ctx.db, name), await listTasks(ctx.db, name)];
    if (await contains(repo, team.accepted, side.commit)) continue;
    const id = baseTaskId(side);
    if (tasks.some((task) => task.id === id)) continue;
    if (side === remote && (await whyLeftAlone(team, tip ?? team.baseCommit, side))) continue;
    const { removed, tips, rebases, replaces, addsNothing } = await meet(ctx.db, team, side, team.accepted);
    // The report refuses such work, and a merge would only bury the commit deeper.
    if (removed.length > 0 && !rebases) break;
    // What a forced push has removed or replaced is left out only once the remote's new commits are in.
    const mends =
      side === remote &&
      replaces.length > 0 &&
      onlyCheck !== 'conflicts' &&
      (removed.length > 0 || (rebases && !addsNothing && (await lacksAll(repo, tip, tips))));
    // A pull request that is followed says when it conflicts, and has a budget for that.
    if (side === remote && !mends && team.verdict && isFollowing(team, Date.now())) continue;
    if (addsNothing && tasks.every((task) => isSettled(task) || task.terms?.brings)) {
      await withdraw(ctx, name, `${side.from} has the team's work now`, async () => true);
      break;
    }
    // The remote's commits would reach the person's branch with the work.
    const check = side === remote && !goesToRemote(team) ? 'conflicts' : onlyCheck;
    const task = (await mayAddTask(team, tasks, side)) ? id : null;
    const arrival = { ...side, task, replaces, onlyCheck: mends ? undefined : check };
    const brought = await bringForeign(ctx, team, arrival, purpose);
    if (brought === 'clean' && onlyCheck !== 'conflicts')
      await withdraw(ctx, name, `${side.from} merges with the work now`, async ({ from }) => from === side.from);
    outcomes.push(brought);
  }
  const { accepted } = await getTeam(ctx.db, name);
  await withdraw(ctx, name, 'the base has come in without it', ({ commit }) => contains(repo, accepted, commit));
  return outcomes;
}

async function lacksAll(repo: string, tip: string | null, commits: readonly string[]): Promise<boolean> {
  for (const commit of commits) if (tip !== null && (await contains(repo, tip, commit))) return false;
  return true;
}

/** One merge is made at a time, and one that was set aside is not asked for again with each newer commit. */
async function mayAddTask({ repo, accepted }: Team, tasks: readonly Task[], side: Side): Promise<boolean> {
  for (const task of tasks) {
    const commit = task.terms?.brings?.commit;
    if (!commit || task.status === 'done') continue;
    if (!isSettled(task)) return false;
    if ((await contains(repo, side.commit, commit)) && !(await contains(repo, accepted, commit))) return false;
  }
  return true;
}

/** Skips the unfinished tasks for a base's commit that is not to be brought in any more. */
export async function withdraw(
  ctx: Context,
  name: string,
  why: string,
  isMoot: (brings: Foreign) => Promise<boolean>,
): Promise<void> {
  for (const task of await listTasks(ctx.db, name)) {
    const brings = task.id.startsWith(PREFIX) && !isSettled(task) && task.terms?.brings;
    if (brings && (await isMoot(brings)))
      await apply(ctx, ctx.db, task, { kind: 'skipped', reason: `it is not needed, since ${why}`, tellWorker: true });
  }
}
