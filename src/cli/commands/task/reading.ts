import type { Command } from 'commander';
import { describeTask, viewTask } from '../../../reports/tasks.ts';
import { listTasks } from '../../../store/tasks.ts';
import { diffTask } from '../../../swarm/tasks/diff.ts';
import { scopedTask, scopedTeam } from '../../../swarm/tasks/scope.ts';
import { oneLine } from '../../../system/text.ts';
import { withContext } from '../../context.ts';
import { columns, report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineReading(group: Command): void {
  verb(group, 'list', "List the team's tasks", 'list --team nightly').action((options: TaskOptions) =>
    withContext(async (ctx) => {
      const team = await scopedTeam(ctx, options.team);
      const tasks = (await listTasks(ctx.db, team.name)).map(viewTask);
      const rows = tasks.map(({ id, status, assignee, title }) => [id, status, assignee ?? '', oneLine(title, 60)]);
      report(options, { team: team.name, tasks }, columns(rows) || 'No tasks.');
    }),
  );

  verb(group, 'show [id]', "Print a task (default: the caller's own)", 'show parser --team nightly').action(
    (id: string | undefined, options: TaskOptions) =>
      withContext(async (ctx) => {
        const { team, task } = await scopedTask(ctx, { team: options.team, id });
        report(options, viewTask(task), await describeTask(ctx, team, task));
      }),
  );

  verb(group, 'diff <id>', 'Print what a task has changed', 'diff parser --team nightly').action(
    async (id: string, options: TaskOptions) => {
      const { diff } = await withContext((ctx) => diffTask(ctx, { team: options.team, id }));
      report(options, { id, diff }, diff || `Task ${id} has changed nothing.`);
    },
  );
}
