import { viewTask } from '../../../reports/tasks.ts';
import { awaitsApproval } from '../../../swarm/tasks/findings.ts';
import { planCommands } from '../../../swarm/tasks/plan-prompts.ts';
import { replan, sealPlan } from '../../../swarm/team/plan-approval.ts';
import { retryTask, skipTask } from '../../../swarm/team/planning.ts';
import { plural } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { notice, report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';
import { defineEditing } from './editing.ts';
import { type TaskOptions, verb } from './verb.ts';

export function definePlanning(group: Command): void {
  defineEditing(group);

  verb(group, 'seal', 'End the planning of a goal, so that work starts', 'seal').operation(
    async (ctx, options: TaskOptions) => {
      const { team, tasks, awaitingApproval } = await sealPlan(ctx, options.team);
      const { read, approve } = planCommands(team);
      const next = ctx.caller ? ' End your turn now.' : `\n  Read it:     ${read}\n  Approve it:  ${approve}`;
      const waits = awaitingApproval ? ` No work starts until a person approves it.${next}` : '';
      const text = `The plan is sealed, with ${plural(tasks.length, 'task')}.${waits}`;
      report(options, { tasks: tasks.map(viewTask), awaitingApproval }, text);
    },
  );

  verb(group, 'replan', 'Send a plan that awaits approval back to the leader', 'replan --note "Split the parser"')
    .requiredOption('--note <text>', 'what must change')
    .operation(async (ctx, options: TaskOptions & { note: string }) => {
      const team = await replan(ctx, options.team, options.note);
      report(options, { team }, `The leader of team ${team} has the plan again. You are told when it is sealed.`);
    });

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
