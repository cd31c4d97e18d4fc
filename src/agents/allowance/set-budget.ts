import { getAgent, updateAgent } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Agent, AgentSpec, Db } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import type { Budgets } from '../../store/tables/budgets.ts';
import { formatAmount } from '../../system/amounts.ts';
import { DroverError } from '../../system/errors.ts';
import { asCaller } from '../caller.ts';
import type { Context } from '../context.ts';
import { planCommand } from '../launch/command.ts';
import { loadEnvironment } from '../launch/environment.ts';
import { requestRestart } from '../state.ts';
import { recordUsage } from '../usage/record.ts';
import { wakeWatchdog } from '../wake.ts';
import { isMetered } from './allowance.ts';
import { spentByAgent } from './budgets.ts';
import { refuseIfSpent, refuseUnpriced } from './checks.ts';

/** Changes the budgets of an agent in no team. True if it is restarted for that. */
export async function setBudgets(ctx: Context, name: string, asked: Budgets): Promise<boolean> {
  const agent = await getAgent(ctx.db, name);
  refuseForMember(agent);
  const spec = withBudgets(agent.spec, asked);
  await checkCanMeter(ctx, agent, spec);
  const env = loadEnvironment(ctx.home, name);
  await refuseUnpriced(ctx.config.prices, asked, [{ provider: ctx.provider(agent.provider), spec }], env);
  await recordUsage(ctx, agent);
  refuseIfSpent(name, asked.budget, await spentByAgent(ctx.db, ctx.config.prices, agent), `drover budget ${name}`);
  const restarted = await asCaller(ctx, async (tx) => {
    const current = await getAgent(tx, name);
    const changed = withBudgets(current.spec, asked);
    await record(tx, aboutAgent(current), { event: 'budget', text: `${PERSON} gave it ${describeBudgets(changed)}` });
    return storeSpec(tx, current, changed);
  });
  await wakeWatchdog(ctx);
  return restarted;
}

export function refuseForMember({ name, team }: Pick<Agent, 'name' | 'team'>): void {
  if (team === null) return;
  const hint = `Change that: drover swarm resume ${team} --budget AMOUNT`;
  throw new DroverError('usage', `agent "${name}" has the budget of its team.`, hint);
}

/** One that is undefined in `asked` stays as it is. */
export function withBudgets<T extends Budgets>(
  had: T,
  { budget = had.budget, taskBudget = had.taskBudget }: Budgets,
): T {
  return { ...had, ...(budget !== undefined && { budget }), ...(taskBudget !== undefined && { taskBudget }) };
}

export function describeBudgets({ budget, taskBudget }: Budgets): string {
  const whole = budget ? `a budget of ${formatAmount(budget)}` : 'no budget in all';
  return taskBudget ? `${whole}, and ${formatAmount(taskBudget)} for each task` : budget ? whole : 'no budget';
}

/** Throws if the agent could not be launched with `spec`. Another host's folders are not here to be asked about. */
export async function checkCanMeter(ctx: Context, agent: Agent, spec: AgentSpec): Promise<void> {
  if (!isMetered(spec) || JSON.stringify(spec) === JSON.stringify(agent.spec)) return;
  if (!spec.restartable)
    throw new DroverError(
      'refused',
      `agent "${agent.name}" is only watched, so it cannot be given the hook that a budget needs.`,
    );
  const here = isElsewhere(ctx.db, agent) ? { cwd: '/', permissions: 'ask' as const, workplace: undefined } : {};
  await planCommand(ctx, { ...agent, spec: { ...spec, ...here } }, loadEnvironment(ctx.home, agent.name));
}

/** A program reads its hooks as it starts, so one that runs without the meter's is restarted. True if it is. */
export async function storeSpec(tx: Db, agent: Agent, spec: AgentSpec): Promise<boolean> {
  if (agent.wanted !== 'running' || agent.state === 'lost' || isMetered(agent.spec) || !isMetered(spec)) {
    await updateAgent(tx, agent, { spec });
    return false;
  }
  const entry = { event: 'restart', text: 'restarted with the hook that checks its spending' } as const;
  return requestRestart(tx, agent, { entry, changes: { spec }, cutOff: agent.history.midTurn === true });
}
