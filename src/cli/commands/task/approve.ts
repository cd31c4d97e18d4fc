import type { Context } from '../../../agents/context.ts';
import { describeInFull, viewTask } from '../../../reports/tasks.ts';
import { approvePlan } from '../../../swarm/team/plan-approval.ts';
import { DroverError } from '../../../system/errors.ts';
import type { Command } from '../../define.ts';
import { commaList } from '../../options.ts';
import { notice, report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineApprove(group: Command): void {
  verb(group, 'approve [ids...]', "Approve an agent's change to the tests, its skip, or its plan", 'approve parser')
    .option('--plan', "approve the leader's plan, for a team with --approve-plan")
    .operation((ctx, words: string[], options: TaskOptions & { plan?: boolean }) => {
      const ids = words.flatMap((word) => commaList(word));
      if (ids.length > 0 === (options.plan ?? false))
        throw new DroverError('usage', "give the ids of the tasks to approve, or else --plan for the leader's plan.");
      return options.plan ? approveWhole(ctx, options) : approveEach(ctx, ids, options);
    });
}

async function approveWhole(ctx: Context, options: TaskOptions): Promise<void> {
  const { team, tasks, warning } = await approvePlan(ctx, options.team);
  if (warning) notice(`drover: ${warning}`);
  const text = `${await describeInFull(ctx, team, tasks)}\n\nThat plan is approved, and team ${team.name} is at work.`;
  report(options, { team: team.name, tasks: tasks.map(viewTask) }, text);
}

async function approveEach(ctx: Context, ids: string[], options: TaskOptions): Promise<void> {
  // Loaded only here, since workers run the other verbs all night.
  const { approveTasks } = await import('../../../swarm/finish/approve.ts');
  const { team, tasks, report: result } = await approveTasks(ctx, options.team, ids);
  if (!result) await warnOfPush(ctx, team);
  const lines = tasks.map(({ id }) => `Task ${id} is approved.`);
  if (result) lines.push(`Team ${team}: ${result.summary}`, 'Next:', ...result.next.map((line) => `  ${line}`));
  const verdict = { ok: result?.ok ?? null, summary: result?.summary ?? null };
  report(options, { team, tasks: tasks.map(viewTask), ...verdict }, lines.join('\n'));
}
