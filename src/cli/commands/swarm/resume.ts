import { callerEnvironment } from '../../../agents/launch/environment.ts';
import { listTasks } from '../../../store/tasks.ts';
import { isSettled } from '../../../swarm/tasks/graph.ts';
import { parseDeadline } from '../../../swarm/team/deadline.ts';
import { resumeSwarm } from '../../../swarm/team/resume/resume.ts';
import { isoTime } from '../../../system/clock.ts';
import { describeError, EXIT } from '../../../system/errors.ts';
import { listSome, plural, present } from '../../../system/text.ts';
import { type BudgetOptions, budgetOption, budgetsOf } from '../../budget-options.ts';
import { describeCameUp, warnIfUnwatched, warnOfLogout } from '../../came-up.ts';
import type { Command } from '../../define.ts';
import { reserveOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';
import { warnOfPush } from '../../pushing.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .option(
      '--until <time>',
      'start no work after this time, such as 07:30 or 8h (default: one that has passed is lifted)',
    )
    .addOption(budgetOption('--budget', 'its new total, with what it has used: such as 30M or 20usd, or none'))
    .addOption(budgetOption('--task-budget', 'the most to spend on one task; parked tasks that now have room go on'))
    .addOption(reserveOption())
    .jsonOperation(
      async (ctx, name: string, options: JsonOption & BudgetOptions & { until?: string; reserve?: number }) => {
        const until = options.until === undefined ? undefined : parseDeadline(options.until, Date.now());
        const request = {
          until,
          ...budgetsOf(options),
          reserve: options.reserve,
          env: callerEnvironment(),
          tell: notice,
        };
        const { team, resumed, deadline, budgets, members, failures } = await resumeSwarm(ctx, name, request);
        const left = (await listTasks(ctx.db, name)).filter((task) => !isSettled(task));
        const blocked = left.filter(({ status }) => status === 'blocked').map(({ id }) => id);
        const text = present([
          `Team ${name} is ${resumed ? 'resumed' : budgets ? 'running' : 'running already'}, with ${plural(left.length, 'task')} left.`,
          deadline,
          budgets,
          blocked.length > 0 && `These stay blocked until you retry them: ${listSome(blocked)}`,
          team.held && `It is on hold. End that: drover release ${name}`,
          // The watchdog has yet to see the new limits, so its reason for a rest is of the old ones.
          ...members.map((each) => describeCameUp(budgets && each.state === 'idle' ? { ...each, reason: '' } : each)),
        ]);
        const data = {
          team: name,
          resumed,
          until: team.settings.until === null ? null : isoTime(team.settings.until),
          budget: team.settings.budget ?? null,
          taskBudget: team.settings.taskBudget ?? null,
          reserve: team.settings.member.reserve || null,
          left: left.map(({ id }) => id),
          members: members.map((member) => ({ name: member.name, state: member.state })),
        };
        report(options, data, text.join('\n'));
        if (options.json && deadline) notice(deadline);
        warnOfLogout(members[0]);
        await warnIfUnwatched(ctx);
        await warnOfPush(ctx, name);
        for (const failure of failures) notice(`drover: ${describeError(failure)}`);
        if (failures.length > 0) process.exitCode = EXIT.failed;
      },
    );
  command.example('drover swarm resume nightly --until 18:00', 'drover swarm resume nightly --budget 30M');
}
