import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import type { Task, Team } from '../../store/schema.ts';
import { getTask, listTasks } from '../../store/tasks.ts';
import { getTeam, listTeams } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { apply } from '../tasks/apply.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { scopedTeam } from '../tasks/scope.ts';
import { operateOnTeam } from '../team/operate.ts';
import { noteSetAside } from '../team/planning.ts';
import { reportNow } from './finalize.ts';
import type { FinalizeReport } from './report.ts';

export interface Approved {
  team: string;
  tasks: Task[];
  /** The new report of a team that had ended. */
  report: FinalizeReport | null;
}

/** A person approves all of these tasks or none. Doing so twice is harmless. */
export async function approveTasks(ctx: Context, teamName: string | undefined, ids: string[]): Promise<Approved> {
  const { name } = await teamAsking(ctx, teamName, ids);
  const approved = await operateOnTeam(ctx, name, async () => {
    const { status, verdict } = await getTeam(ctx.db, name);
    if (status === 'archived') {
      const hint = `Merge its work as it is: drover swarm merge-worktrees ${name} --force`;
      throw new DroverError('refused', `team ${name} is archived.`, hint);
    }
    const tasks = await atomically(ctx.db, async (tx) => {
      for (const id of ids) {
        const task = await getTask(tx, name, id);
        if (task.approval === null)
          throw new DroverError('refused', `task ${id} needs no approval; it is ${task.status}.`);
        if (!awaitsApproval(task)) continue;
        await apply(ctx, tx, task, { kind: 'approved' });
        if (task.status === 'skipped') await noteSetAside(tx, name, id, true);
      }
      return (await listTasks(tx, name)).filter(({ id }) => ids.includes(id));
    });
    // No watchdog writes the report of a team that is shut down.
    const owed = (verdict !== null || status === 'shutdown') && (await getTeam(ctx.db, name)).verdict === null;
    return { team: name, tasks, report: owed ? await reportNow(ctx, name) : null };
  });
  await wakeWatchdog(ctx);
  return approved;
}

/** By morning the team may be shut down, so the default is the only one in which these tasks wait. */
async function teamAsking(ctx: Context, name: string | undefined, ids: readonly string[]): Promise<Team> {
  const asking: Team[] = [];
  for (const team of name === undefined ? await listTeams(ctx.db) : []) {
    if ((await listTasks(ctx.db, team.name)).some((task) => ids.includes(task.id) && awaitsApproval(task)))
      asking.push(team);
  }
  if (asking.length > 1)
    throw new DroverError('usage', `say which team with --team: ${asking.map((team) => team.name).join(', ')}.`);
  return asking[0] ?? scopedTeam(ctx, name);
}
