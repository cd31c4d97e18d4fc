import type { Command } from 'commander';
import { viewTask } from '../../../reports/tasks.ts';
import { addTask, retryTask, sealPlan, skipTask } from '../../../swarm/team/planning.ts';
import { plural } from '../../../system/text.ts';
import { withContext } from '../../context.ts';
import { commaList } from '../../options.ts';
import { notice, report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

export function definePlanning(group: Command): void {
  verb(group, 'add <title>', 'Add a task, and print its id', 'add "Document the flag" --after flag')
    .option('--after <ids>', 'the tasks that it builds on, separated by commas', commaList)
    .option('--description <text>', 'what the worker needs to know')
    .action(async (title: string, options: TaskOptions & { after?: string[]; description?: string }) => {
      const { task, warning } = await withContext((ctx) => addTask(ctx, options.team, { ...options, title }));
      if (warning) notice(`drover: ${warning}`);
      report(options, viewTask(task), task.id);
    });

  verb(group, 'seal', 'End the planning of a goal, so that work starts', 'seal').action(
    async (options: TaskOptions) => {
      const tasks = await withContext((ctx) => sealPlan(ctx, options.team));
      report(options, { tasks: tasks.map(viewTask) }, `The plan is sealed, with ${plural(tasks.length, 'task')}.`);
    },
  );

  verb(group, 'retry <id>', 'Put a blocked or skipped task back in the pool', 'retry parser --note "Use SQLite"')
    .option('--note <text>', 'advice for the next worker')
    .action(async (id: string, options: TaskOptions & { note?: string }) => {
      const { task, warning } = await withContext((ctx) => retryTask(ctx, { team: options.team, id }, options.note));
      if (warning) notice(`drover: ${warning}`);
      report(options, viewTask(task), `Task ${id} is open again.`);
    });

  verb(group, 'skip <id>', 'Give a task up; those after it go ahead', 'skip parser --team nightly').action(
    async (id: string, options: TaskOptions) => {
      const task = await withContext((ctx) => skipTask(ctx, { team: options.team, id }));
      report(options, viewTask(task), `Task ${id} is skipped.`);
    },
  );
}
