import type { Context } from '../../agents/context.ts';
import { refreshUsage } from '../../agents/usage/record.ts';
import { type ShownBudget, type ShownSpend, showSpend } from '../../agents/usage/shown.ts';
import { listAgents } from '../../store/agents.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { Agent } from '../../store/schema.ts';
import { listTeams } from '../../store/teams.ts';
import { atOneInstant } from '../../store/transaction.ts';
import { type SpendGroup, type SpendKey, spentBy, totalSpend } from '../../store/usage.ts';
import { isoTime } from '../../system/clock.ts';
import { findSubject } from '../log.ts';
import { agentsSpending, type QuotaView, readQuotas, teamSpending } from '../spending.ts';

export const SPEND_KEYS = ['agent', 'team', 'task', 'model', 'host', 'day'] as const satisfies SpendKey[];

export interface UsageQuery {
  /** Only this agent or team. */
  name?: string;
  by?: SpendKey;
  ageMs?: number;
}

/** What `drover usage --json` prints. */
export interface UsageReport {
  agent: string | null;
  team: string | null;
  by: SpendKey;
  since: string | null;
  /** The largest first, or the earliest day. */
  rows: UsageLine[];
  /** Null when nothing is recorded. */
  total: ShownSpend | null;
  /** Null stands for a model whose name was not recorded. */
  unpricedModels: (string | null)[];
  /** Each as a whole, whatever `since` is. */
  budgets: BudgetLine[];
  quotas: QuotaView[];
  /** Set if the store was locked, so that the newest requests may not be counted. */
  locked?: true;
}

export type BudgetLine = ShownBudget & { agent: string | null; team: string | null };

export type UsageLine = ShownSpend & Pick<SpendGroup, 'key' | 'team' | 'earlier'>;

export async function readUsageReport(ctx: Context, { name, by: asked, ageMs }: UsageQuery): Promise<UsageReport> {
  const subject = name === undefined ? {} : await findSubject(ctx, name);
  const by = asked ?? (subject.agent ? 'model' : 'agent');
  const since = ageMs === undefined ? undefined : Math.max(0, Date.now() - ageMs);
  const isFresh = await refreshUsage(ctx, { team: subject.team });
  const [groups, models] = await atOneInstant(ctx.db, async (tx) => [
    await spentBy(tx, ctx.config.prices, { ...subject, since }, by),
    await spentBy(tx, ctx.config.prices, { ...subject, since }, 'model'),
  ]);
  const agents = (await listAgents(ctx.db, { team: subject.team })).filter(
    (each) => each.name === (subject.agent ?? each.name),
  );
  if (by !== 'day') groups.sort((a, b) => b.tokens - a.tokens);
  return (await redactorFor(ctx.db)).data({
    agent: subject.agent ?? null,
    team: subject.team ?? null,
    by,
    since: isoTime(since ?? null),
    rows: groups.flatMap((group) => {
      const shown = showSpend(group);
      return shown ? { key: group.key, team: group.team, earlier: group.earlier, ...shown } : [];
    }),
    total: showSpend(totalSpend(groups)),
    unpricedModels: models.filter(({ unpriced }) => unpriced > 0).map(({ key }) => key),
    budgets: [...(await agentBudgets(ctx, agents)), ...(subject.agent ? [] : await teamBudgets(ctx, subject.team))],
    quotas: await readQuotas(ctx.db, name === undefined ? undefined : agents),
    ...(!isFresh && { locked: true as const }),
  });
}

async function agentBudgets(ctx: Context, agents: readonly Agent[]): Promise<BudgetLine[]> {
  const spendingOf = await agentsSpending(ctx, agents);
  return agents.flatMap((agent) => {
    const { budget } = spendingOf(agent);
    return budget ? { agent: agent.name, team: null, ...budget } : [];
  });
}

/** Of that team, or of all that are running. */
async function teamBudgets(ctx: Context, only: string | undefined): Promise<BudgetLine[]> {
  const lines: BudgetLine[] = [];
  for (const team of await listTeams(ctx.db, { archived: true })) {
    const isAsked = only === undefined ? team.status === 'running' : team.name === only;
    const budget = isAsked && (await teamSpending(ctx, team)).budget;
    if (budget) lines.push({ agent: null, team: team.name, ...budget });
  }
  return lines;
}
