import { lastRequest } from '../../store/messages.ts';
import type { Agent, Db, Team } from '../../store/schema.ts';
import { openAttempts } from '../../store/tasks.ts';
import { findTeam, listTeams } from '../../store/teams.ts';
import { type Spend, spent, totalSpend } from '../../store/usage.ts';
import { type Amount, formatAmount } from '../../system/amounts.ts';
import type { Prices } from '../../system/prices.ts';
import { shellQuote } from '../../system/shell.ts';
import { type Allowance, isBudgeted } from './allowance.ts';
import { unseenLimit } from './unseen.ts';

/** From this share of a budget on, the rest is kept for the work in hand. */
export const NEAR = 0.9;

/** Begins the reason of a task that was parked at its budget. */
export const TASK_BUDGET = "the task's budget";

/** What was spent, in the unit of `amount`. */
export function inUnitOf(amount: Amount, spend: Spend): number {
  return 'tokens' in amount ? spend.tokens : (spend.cost ?? 0);
}

export function sizeOf(amount: Amount): number {
  return 'tokens' in amount ? amount.tokens : amount.dollars;
}

/** How a budget stands. `whose` begins a sentence, as in "its budget". Pure. */
export function judgeBudget(whose: string, amount: Amount | null | undefined, spend: Spend): Allowance | null {
  if (!amount) return null;
  const budget = `${whose} of ${formatAmount(amount)}`;
  if ('dollars' in amount && spend.unpriced > 0)
    return {
      level: 'out',
      why: `${budget} cannot be held, as a model with no price was used (see: drover usage --by model)`,
    };
  const share = inUnitOf(amount, spend) / sizeOf(amount);
  if (share >= 1) return { level: 'out', why: `${budget} is spent` };
  return share >= NEAR ? { level: 'near', why: `${budget} is nearly spent` } : null;
}

export async function budgetAllowances(
  db: Db,
  agents: readonly Agent[],
  prices: Prices,
): Promise<[string, Allowance][]> {
  const found: [string, Allowance | null][] = [];
  const budgeted = agents.filter(({ spec }) => isBudgeted(spec));
  for (const [name, members] of groupByTeam(budgeted)) {
    const team = name === null ? null : await findTeam(db, name);
    const shared = team ? await teamLimits(db, prices, team) : [];
    for (const agent of members) {
      const own = team ? [await taskLimit(db, prices, team, agent)] : await ownLimits(db, prices, agent);
      for (const allowance of [...shared, ...own, await unseenLimit(db, agent)]) found.push([agent.name, allowance]);
    }
  }
  return found.filter((each): each is [string, Allowance] => each[1] !== null);
}

function groupByTeam(agents: readonly Agent[]): Map<string | null, Agent[]> {
  return new Map(agents.map(({ team }) => [team, agents.filter((each) => each.team === team)]));
}

async function teamLimits(db: Db, prices: Prices, { name, settings, createdAt }: Team): Promise<(Allowance | null)[]> {
  const { budget, payer } = settings;
  const own = budget ? judgeBudget("the team's budget", budget, await spent(db, prices, { team: name })) : null;
  // A removed agent keeps its row, and its budget goes on binding the teams that it made.
  const creator = payer && (await db.selectFrom('agents').selectAll().where('name', '=', payer).executeTakeFirst());
  const paid = creator && creator.createdAt <= createdAt ? await ownLimits(db, prices, creator, `${payer}'s`) : [];
  return [own, ...paid.map((each) => each && { level: each.level, why: each.why })];
}

async function taskLimit(db: Db, prices: Prices, team: Team, agent: Agent): Promise<Allowance | null> {
  const { taskBudget } = team.settings;
  const [attempt] = taskBudget ? await openAttempts(db, { agent: agent.name }) : [];
  if (!attempt) return null;
  const limit = judgeBudget(TASK_BUDGET, taskBudget, await spentOnTask(db, prices, team, attempt.task));
  const raise = `for as much again: drover task retry ${shellQuote(attempt.task)} --team ${team.name}`;
  return limit && { ...limit, ofTask: true, raise };
}

/** By all its workers and its reviewer, since a person last retried it. */
export function spentOnTask(db: Db, prices: Prices, { name, settings }: Team, task: string): Promise<Spend> {
  const [, since] = Object.entries(settings.renewedAt ?? {}).find(([id]) => id === task) ?? [];
  return spent(db, prices, { team: name, task, ...(since && { since }) });
}

async function ownLimits(db: Db, prices: Prices, agent: Agent, whose = 'its'): Promise<(Allowance | null)[]> {
  const { name, spec } = agent;
  const whole = spec.budget && judgeBudget(`${whose} budget`, spec.budget, await spentByAgent(db, prices, agent));
  const task =
    spec.taskBudget &&
    judgeBudget(
      `${whose} task budget`,
      spec.taskBudget,
      await spentByAgent(db, prices, agent, await askedAt(db, agent)),
    );
  return [
    whole ? { ...whole, raise: `drover budget ${name} AMOUNT` } : null,
    task ? { ...task, ofTask: true, raise: `drover send ${name} "…"` } : null,
  ];
}

/** With the teams that it has made. */
export async function spentByAgent(db: Db, prices: Prices, agent: Agent, since = 0): Promise<Spend> {
  const period = since > 0 && { since };
  const parts = [await spent(db, prices, { agent: agent.name, ...period })];
  for (const { name, settings, createdAt } of await listTeams(db, { archived: true }))
    if (settings.payer === agent.name && createdAt >= agent.createdAt)
      parts.push(await spent(db, prices, { team: name, ...period }));
  return totalSpend(parts);
}

/** For an agent in no team, a task is all that follows from what a person last sent it or typed into it. */
export async function askedAt(db: Db, { name, history }: Agent): Promise<number> {
  const sent = await lastRequest(db, name);
  return Math.max(sent?.createdAt ?? 0, history.askedAt ?? 0);
}
