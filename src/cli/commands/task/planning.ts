import { viewTask } from '../../../reports/tasks.ts';
import { awaitsApproval } from '../../../swarm/tasks/findings.ts';
import { type Addition, addTask, retryTask, sealPlan, skipTask } from '../../../swarm/team/planning.ts';
import { plural } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { commaList } from '../../options.ts';
import { notice, report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';
import { type TaskOptions, verb } from './verb.ts';

export function definePlanning(group: Command): void {
  verb(group, 'add <title>', 'Add a task, and print its id', 'add "Document the flag" --after flag')
    .option('--after <ids>', 'the tasks that it builds on, separated by commas', commaList)
    .option('--description <text>', 'what the worker needs to know')
    .option('--verify <command>', "the task's own check, which its work must pass")
    .option('--changes-tests <why>', 'allow it to change what the old tests expect (a person only)')
    .operation(async (ctx, title: string, options: TaskOptions & Omit<Addition, 'title'>) => {
      const { task, warning } = await addTask(ctx, options.team, { ...options, title });
      if (warning) notice(`drover: ${warning}`);
      await warnOfPush(ctx, task.team);
      report(options, viewTask(task), task.id);
    });

  verb(group, 'seal', 'End the planning of a goal, so that work starts', 'seal').operation(
    async (ctx, options: TaskOptions) => {
      const tasks = await sealPlan(ctx, options.team);
      report(options, { tasks: tasks.map(viewTask) }, `The plan is sealed, with ${plural(tasks.length, 'task')}.`);
    },
  );

  verb(group, 'retry <id>', 'Put a blocked or skipped task back in the pool', 'retry parser --note "Use SQLite"')
    .option('--note <text>', 'advice for the next worker')
    .operation(async (ctx, id: string, options: TaskOptions & { note?: string }) => {
      const { task, warning } = await retryTask(ctx, { team: options.team, id }, options.note);
      if (warning) notice(`drover: ${warning}`);
      await warnOfPush(ctx, task.team);
      report(options, viewTask(task), `Task ${id} is open again.`);
    });

  verb(group, 'skip <id>', 'Give a task up; those after it go ahead', 'skip parser --team nightly')
    .option('--reason <text>', 'why; an agent must say, and a person must then approve')
    .operation(async (ctx, id: string, options: TaskOptions & { reason?: string }) => {
      const task = await skipTask(ctx, { team: options.team, id }, options.reason);
      await warnOfPush(ctx, task.team);
      report(options, viewTask(task), `Task ${id} is skipped${awaitsApproval(task) ? ', which awaits approval' : ''}.`);
    });
}
