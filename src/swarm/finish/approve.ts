import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import type { Task } from '../../store/schema.ts';
import { getTask, listTasks } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { apply } from '../tasks/apply.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { teamWith } from '../tasks/scope.ts';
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
  const { name } = await teamWith(ctx, teamName, (task) => ids.includes(task.id) && awaitsApproval(task));
  const approved = await operateOnTeam(ctx, name, async () => {
    const { status, verdict } = await getTeam(ctx.db, name);
    if (status === 'archived') {
      const hint = `Merge its work as it is: drover swarm merge-worktrees ${name} --force`;
      throw new DroverError('refused', `team ${name} is archived.`, hint);
    }
    const tasks = await atomically(ctx.db, async (tx) => {
      await ctx.precondition(tx);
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
