import { hasBudget, isBudgeted } from '../../agents/allowance/allowance.ts';
import { judgeBudget, spentOnTask, TASK_BUDGET } from '../../agents/allowance/budgets.ts';
import { refuseIfSpent, refuseUnpriced } from '../../agents/allowance/checks.ts';
import { checkCanMeter, describeBudgets, storeSpec, withBudgets } from '../../agents/allowance/set-budget.ts';
import type { Context } from '../../agents/context.ts';
import { recordAllUsage } from '../../agents/usage/record.ts';
import type { Environment } from '../../providers/provider.ts';
import { findAgent, listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { AgentSpec, Db, Team, TeamSettings } from '../../store/schema.ts';
import type { Budgets, TeamBudgets } from '../../store/tables/budgets.ts';
import { listTasks, openAttempts } from '../../store/tasks.ts';
import { changeSettings, getTeam, reopenTeam } from '../../store/teams.ts';
import { spent } from '../../store/usage.ts';
import { type Amount, formatAmount } from '../../system/amounts.ts';
import { DroverError } from '../../system/errors.ts';
import { apply } from '../tasks/apply.ts';
import { isSettled } from '../tasks/graph.ts';
import { teamEnvironment } from '../workspace/layout.ts';
import { trialCommand } from './checks.ts';
import { type Member, withProvider } from './members.ts';

/** A new team's settings, with the budgets that were asked for, the config's, and those of the agent that creates it. */
export async function withTeamBudgets(ctx: Context, settings: TeamSettings): Promise<TeamSettings> {
  const { budget, taskBudget } = ctx.config.swarm;
  const creator = ctx.caller && (await findAgent(ctx.db, ctx.caller.name));
  if (ctx.caller) {
    refuseToExceed('--budget', settings.budget, budget);
    refuseToExceed('--task-budget', settings.taskBudget, taskBudget);
  }
  const payer = creator && hasBudget(creator.spec) && { payer: creator.name };
  return marked({ ...settings, ...withBudgets<Budgets>({ budget, taskBudget }, settings), ...payer });
}

function refuseToExceed(flag: string, asked: Amount | null | undefined, allowed: Amount | null | undefined): void {
  if (asked === undefined || !allowed) return;
  const isWithin =
    asked !== null &&
    ('tokens' in allowed
      ? 'tokens' in asked && asked.tokens <= allowed.tokens
      : 'dollars' in asked && asked.dollars <= allowed.dollars);
  if (isWithin) return;
  const why = `only a person may give a team another ${flag} than the config's ${formatAmount(allowed)}, or less of the same.`;
  throw new DroverError('refused', why, 'Leave it out, or tell your user what you need.');
}

/** Members get the mark from `settings.member`, and with it the hook. */
function marked(settings: TeamSettings): TeamSettings {
  return { ...settings, member: markedAs(settings, settings.member) };
}

function markedAs(team: TeamBudgets, { teamBudgeted: _, ...spec }: AgentSpec): AgentSpec {
  return hasBudget(team) || team.payer ? { ...spec, teamBudgeted: true } : spec;
}

export async function checkPrices(
  ctx: Context,
  settings: TeamSettings,
  members: readonly Pick<Member, 'provider' | 'spec'>[],
  env: Environment,
): Promise<void> {
  const { failover } = settings;
  const standIns = failover ? members.map((member) => withProvider(member, failover)) : [];
  const agents = [...members, ...standIns].map(({ provider, spec }) => ({ provider: ctx.provider(provider), spec }));
  await refuseUnpriced(ctx.config.prices, settings, agents, env);
  const payer = settings.payer && (await findAgent(ctx.db, settings.payer));
  if (payer) await refuseUnpriced(ctx.config.prices, payer.spec, agents, env);
}

/** Whether the team's budgets, if it has any, could be enforced for this member. */
export async function canBeHeld(ctx: Context, team: Team, member: Member, env: Environment): Promise<boolean> {
  if (!isBudgeted(member.spec)) return true;
  try {
    await checkPrices(ctx, { ...team.settings, failover: null }, [member], env);
    await trialCommand(ctx, team, member, env);
    return true;
  } catch (error) {
    if (error instanceof DroverError) return false;
    throw error;
  }
}

/** For `swarm resume`. Refuses budgets that cannot be enforced, or under which the team could do nothing. */
export async function checkNewBudgets(ctx: Context, team: Team, asked: Budgets): Promise<void> {
  const { name } = team;
  const settings = changed(team.settings, asked);
  const members = await listAgents(ctx.db, { team: name });
  if (isAsked(asked)) {
    const { failover } = settings;
    const standIns = members
      .slice(0, 1)
      .flatMap((each) =>
        failover ? { ...each, provider: failover, conversation: null, spec: { ...each.spec, args: [] } } : [],
      );
    for (const member of [...members, ...standIns]) await checkCanMeter(ctx, member, markedAs(settings, member.spec));
    await checkPrices(ctx, settings, members, teamEnvironment(ctx.home, name));
  }
  const hasNothingInHand = (await openAttempts(ctx.db, { team: name })).length === 0;
  const isNeeded = hasNothingInHand && (await hasWorkLeft(ctx.db, team));
  if (!settings.budget || !(asked.budget || isNeeded)) return;
  await recordAllUsage(ctx, { team: name });
  const spend = await spent(ctx.db, ctx.config.prices, { team: name });
  refuseIfSpent(`team ${name}`, settings.budget, spend, `drover swarm resume ${name} --budget`);
}

/** Stores them, and gives a new try to each task that was parked at its budget and now has room. Null if none was asked for. */
export async function changeBudgets(ctx: Context, tx: Db, name: string, asked: Budgets): Promise<string | null> {
  if (!isAsked(asked)) return null;
  const team = await changeSettings(tx, name, changed((await getTeam(tx, name)).settings, asked));
  for (const member of await listAgents(tx, { team: name }))
    await storeSpec(tx, member, markedAs(team.settings, member.spec));
  const budgets = describeBudgets(team.settings);
  await record(tx, aboutTeam(team), { event: 'budget', text: `${PERSON} gave it ${budgets}` });
  if (asked.taskBudget !== undefined) await unpark(ctx, tx, team);
  if (team.status === 'running' && (await hasWorkLeft(tx, team))) await reopenTeam(tx, name);
  return `It has ${budgets}.`;
}

/** A plan that its leader has yet to seal may have no tasks at all. */
async function hasWorkLeft(db: Db, { name, sealed }: Team): Promise<boolean> {
  return !sealed || !(await listTasks(db, name)).every(isSettled);
}

function isAsked({ budget, taskBudget }: Budgets): boolean {
  return budget !== undefined || taskBudget !== undefined;
}

/** Once a person has given the team a budget, it no longer spends that of the agent which made it. */
function changed(settings: TeamSettings, asked: Budgets): TeamSettings {
  return marked({ ...withBudgets(settings, asked), ...(asked.budget !== undefined && { payer: undefined }) });
}

async function unpark(ctx: Context, tx: Db, team: Team): Promise<void> {
  for (const task of await listTasks(tx, team.name)) {
    if (task.status !== 'blocked' || !task.reason?.startsWith(TASK_BUDGET)) continue;
    const spend = await spentOnTask(tx, ctx.config.prices, team, task.id);
    if (judgeBudget('', team.settings.taskBudget, spend)?.level === 'out') continue;
    const entry = { event: 'task-retried', text: `task ${task.id} has room in its new budget` } as const;
    const changes = { status: 'open', attempts: Math.max(task.attempts - 1, 0) } as const;
    await apply(ctx, tx, task, { kind: 'followed', changes, entry });
  }
}
