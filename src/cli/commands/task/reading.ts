import { describeInFull, describeTask, statusOf, viewTask } from '../../../reports/tasks.ts';
import type { Team } from '../../../store/schema.ts';
import { listTasks } from '../../../store/tasks.ts';
import { planApproval } from '../../../store/teams.ts';
import { diffTask } from '../../../swarm/tasks/diff.ts';
import { planCommands } from '../../../swarm/tasks/plan-prompts.ts';
import { scopedTask, scopedTeam } from '../../../swarm/tasks/scope.ts';
import { oneLine, present } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { columns, report } from '../../output.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineReading(group: Command): void {
  verb(group, 'list', "List the team's tasks", 'list --team nightly')
    .option('--full', 'print each with its description and its check')
    .operation(async (ctx, options: TaskOptions & { full?: boolean }) => {
      const team = await scopedTeam(ctx, options.team);
      const tasks = await listTasks(ctx.db, team.name);
      const rows = tasks.map((task) => [task.id, statusOf(task), task.assignee ?? '', oneLine(task.title, 60)]);
      const list = options.full ? await describeInFull(ctx, team, tasks) : columns(rows);
      const text = present([list || 'No tasks.', !ctx.caller && nextForPlan(team)]).join('\n\n');
      report(options, { team: team.name, tasks: tasks.map(viewTask) }, text);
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

function nextForPlan(team: Team): string | false {
  if (planApproval(team) === 'planning') return 'The leader is still planning, so this may yet change.';
  const { read, approve } = planCommands(team.name);
  const steps = [
    ['  Read it', read],
    ['  Change it', `drover task edit ID --team ${team.name}, and likewise add and remove`],
    ['  Send it back', `drover task replan --note "…" --team ${team.name}`],
    ['  Approve it', approve],
  ];
  return (
    planApproval(team) === 'awaited' && `This plan awaits your approval. No agent can change it.\n${columns(steps)}`
  );
}
