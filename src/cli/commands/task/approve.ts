import { viewTask } from '../../../reports/tasks.ts';
import type { Command } from '../../define.ts';
import { commaList } from '../../options.ts';
import { report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';
import { type TaskOptions, verb } from './verb.ts';

export function defineApprove(group: Command): void {
  verb(group, 'approve <ids...>', "Approve an agent's change to the tests, or its skip", 'approve parser').operation(
    async (ctx, ids: string[], options: TaskOptions) => {
      // Loaded only here, since workers run the other verbs all night.
      const { approveTasks } = await import('../../../swarm/finish/approve.ts');
      const {
        team,
        tasks,
        report: result,
      } = await approveTasks(
        ctx,
        options.team,
        ids.flatMap((id) => commaList(id)),
      );
      if (!result) await warnOfPush(ctx, team);
      const lines = tasks.map(({ id }) => `Task ${id} is approved.`);
      if (result) lines.push(`Team ${team}: ${result.summary}`, 'Next:', ...result.next.map((line) => `  ${line}`));
      const verdict = { ok: result?.ok ?? null, summary: result?.summary ?? null };
      report(options, { team, tasks: tasks.map(viewTask), ...verdict }, lines.join('\n'));
    },
  );
}
