import { spentByAgent } from '../../agents/allowance/budgets.ts';
import { describeBudgets, refuseForMember, setBudgets } from '../../agents/allowance/set-budget.ts';
import { waitUntilUp } from '../../agents/lifecycle/ready.ts';
import { recordUsage } from '../../agents/usage/record.ts';
import { showBudget, showSpend } from '../../agents/usage/shown.ts';
import { findAgent, getAgent } from '../../store/agents.ts';
import { findTeam } from '../../store/teams.ts';
import { formatAmount } from '../../system/amounts.ts';
import { DroverError } from '../../system/errors.ts';
import { present } from '../../system/text.ts';
import { type BudgetOptions, budgetOption, budgetsOf, parseAmount } from '../budget-options.ts';
import type { Command } from '../define.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .argument('[amount]', 'its new total, such as 20M or 15usd, or none')
    .addOption(budgetOption('--task-budget', 'what each thing that you ask of it may take'))
    .jsonOperation(async (ctx, name: string, amount: string | undefined, options: BudgetOptions & JsonOption) => {
      const asked = { ...budgetsOf(options), budget: parseAmount(amount, 'the budget') };
      if (!(await findAgent(ctx.db, name)) && (await findTeam(ctx.db, name)))
        throw new DroverError(
          'usage',
          `${name} is a team.`,
          `Change its budget: drover swarm resume ${name} --budget AMOUNT`,
        );
      const changes = asked.budget !== undefined || asked.taskBudget !== undefined;
      const restarted = changes && (await setBudgets(ctx, name, asked));
      const agent = restarted ? await waitUntilUp(ctx, name) : await getAgent(ctx.db, name);
      refuseForMember(agent);
      await recordUsage(ctx, agent);
      const { budget = null, taskBudget = null } = agent.spec;
      const spend = await spentByAgent(ctx.db, ctx.config.prices, agent);
      const { used = null, partial = false } = showBudget(budget, showSpend(spend)) ?? {};
      const text = present([
        `${name} has ${describeBudgets(agent.spec)}.`,
        budget && `It has used ${partial ? 'at least ' : ''}${used ? formatAmount(used) : 'an unknown part of it'}.`,
        restarted && 'It was restarted in its conversation, with the hook that checks its spending.',
        // An unquoted `$5` leaves no word behind.
        !changes && `To change that: drover budget ${name} 20M, or 15usd, or '$15' in single quotes.`,
      ]);
      report(options, { agent: name, budget, taskBudget, used, restarted }, text.join(' '));
    });
  command.example('drover budget api 30M', 'drover budget api 15usd --task-budget 2usd', 'drover budget api none');
}
