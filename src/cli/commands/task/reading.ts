import { describeTask, statusOf, viewTask } from '../../../reports/tasks.ts';
import { listTasks } from '../../../store/tasks.ts';
import { diffTask } from '../../../swarm/tasks/diff.ts';
import { scopedTask, scopedTeam } from '../../../swarm/tasks/scope.ts';
import { oneLine } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { columns, report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineReading(group: Command): void {
  verb(group, 'list', "List the team's tasks", 'list --team nightly').operation(async (ctx, options: TaskOptions) => {
    const team = await scopedTeam(ctx, options.team);
    const tasks = (await listTasks(ctx.db, team.name)).map(viewTask);
    const rows = tasks.map((task) => [task.id, statusOf(task), task.assignee ?? '', oneLine(task.title, 60)]);
    report(options, { team: team.name, tasks }, columns(rows) || 'No tasks.');
  });

  verb(group, 'show [id]', "Print a task (default: the caller's own)", 'show parser --team nightly').operation(
    async (ctx, id: string | undefined, options: TaskOptions) => {
      const { team, task } = await scopedTask(ctx, { team: options.team, id });
      report(options, viewTask(task), await describeTask(ctx, team, task));
    },
  );

  verb(group, 'diff <id>', 'Print what a task has changed', 'diff parser --team nightly').operation(
    async (ctx, id: string, options: TaskOptions) => {
      const { diff } = await diffTask(ctx, { team: options.team, id });
      report(options, { id, diff }, diff || `Task ${id} has changed nothing.`);
    },
  );
}
