import type { Context } from '../agents/context.ts';
import { type Spending, showBudget, showSpend } from '../agents/usage/shown.ts';
import { type CurrentWindow, currentWindows } from '../store/quotas.ts';
import type { Agent, Db, Team } from '../store/schema.ts';
import { spent, spentBy } from '../store/usage.ts';
import { isoTime } from '../system/clock.ts';
import type { Prices } from '../system/prices.ts';

// What is spent and what is left, for the views of the present. These read hourly sums, never single requests.

type Reader = Context | { db: Db; prices: Prices };

export interface QuotaView extends Omit<CurrentWindow, 'resetsAt' | 'at'> {
  resetsAt: string | null;
  /** When the program last reported it. */
  at: string;
}

/** Reads for all the agents at once. */
export async function agentsSpending(ctx: Reader, agents: readonly Agent[]): Promise<(agent: Agent) => Spending> {
  const prices = pricesOf(ctx);
  const groups = await spentBy(ctx.db, prices, { agents: agents.map(({ name }) => name) }, 'agent');
  const own = new Map(groups.map((group) => [group.key, showSpend(group)]));
  const budgets = new Map<string, Spending['budget']>();
  for (const agent of agents.filter(({ team, spec }) => team === null && spec.budget)) {
    const { spentByAgent } = await import('../agents/allowance/budgets.ts');
    budgets.set(agent.name, showBudget(agent.spec.budget, showSpend(await spentByAgent(ctx.db, prices, agent))));
  }
  return ({ name }) => ({ spend: own.get(name) ?? null, budget: budgets.get(name) ?? null });
}

/** With its members that have been removed. */
export async function teamSpending(ctx: Reader, { name, settings }: Team): Promise<Spending> {
  const spend = showSpend(await spent(ctx.db, pricesOf(ctx), { team: name }));
  return { spend, budget: showBudget(settings.budget, spend) };
}

/** With `agents`, only those of their programs, on their hosts. */
export async function readQuotas(db: Db, agents?: readonly Agent[]): Promise<QuotaView[]> {
  return (await currentWindows(db, Date.now()))
    .filter(({ host, provider }) => agents?.some((agent) => agent.host === host && agent.provider === provider) ?? true)
    .map((window) => ({ ...window, resetsAt: isoTime(window.resetsAt), at: isoTime(window.at) }));
}

function pricesOf(ctx: Reader): Prices {
  return 'config' in ctx ? ctx.config.prices : ctx.prices;
}
