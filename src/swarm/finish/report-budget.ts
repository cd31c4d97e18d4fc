import { inUnitOf, judgeBudget, sizeOf } from '../../agents/allowance/budgets.ts';
import { asArgument, enoughFor, like } from '../../agents/allowance/checks.ts';
import type { Context } from '../../agents/context.ts';
import { recordAllUsage } from '../../agents/usage/record.ts';
import { showBudget, showSpend } from '../../agents/usage/shown.ts';
import type { Task } from '../../store/schema.ts';
import { spentBy, totalSpend } from '../../store/usage.ts';
import { type Amount, formatAmount } from '../../system/amounts.ts';
import { plural } from '../../system/text.ts';
import { isSettled } from '../tasks/graph.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';

/** How a team's budget stands, and what its other tasks would take. */
export interface BudgetReport {
  allowed: Amount;
  /** Null if none of it could be counted, or has a price. */
  used: Amount | null;
  /** So little is left that no task may start. */
  spent: boolean;
  /** The tasks that are neither done nor skipped. */
  left: string[];
  /** What they would probably take; null if no task has been done to judge by. */
  estimate: Amount | null;
  /** A total under which they could probably be finished; null unless the budget is spent and tasks are left. */
  suggested: Amount | null;
}

/** A task that has had its share and is not done is expected to need this much of a share more. */
const LEAST_SHARE = 0.5;
/** The suggestion leaves this much room over the estimate. */
const MARGIN = 1.2;

export async function readBudgetReport(ctx: Context, { team, tasks }: TeamSnapshot): Promise<BudgetReport | null> {
  const { budget } = team.settings;
  if (!budget) return null;
  await recordAllUsage(ctx, { team: team.name });
  const groups = await spentBy(ctx.db, ctx.config.prices, { team: team.name }, 'task');
  const byTask = new Map(groups.map((group) => [group.key, inUnitOf(budget, group)]));
  const total = totalSpend(groups);
  const report = estimateRest(budget, tasks, byTask, judgeBudget('', budget, total) !== null);
  const used = showBudget(budget, showSpend(total))?.used ? report.used : null;
  // No larger total would help a budget that lacks a price.
  const isUnpriced = 'dollars' in budget && total.unpriced > 0;
  return { ...report, used, ...(isUnpriced && { estimate: null, suggested: null }) };
}

/** `byTask` has what no task used, such as the leader's turns, under null. Pure. */
export function estimateRest(
  allowed: Amount,
  tasks: readonly Pick<Task, 'id' | 'status'>[],
  byTask: ReadonlyMap<string | null, number>,
  spent: boolean,
): BudgetReport {
  const sum = (sizes: Iterable<number>): number => [...sizes].reduce((all, size) => all + size, 0);
  const used = sum(byTask.values());
  const done = tasks.flatMap(({ id, status }) => (status === 'done' && byTask.get(id)) || []);
  const left = tasks.filter((task) => !isSettled(task)).map(({ id }) => id);
  const share = sum(done) / done.length;
  const overhead = used / (used - (byTask.get(null) ?? 0));
  const rest = sum(left.map((id) => Math.max(share - (byTask.get(id) ?? 0), share * LEAST_SHARE))) * overhead;
  const estimate = done.length > 0 && left.length > 0 ? rest : null;
  const more = estimate === null ? sizeOf(allowed) : estimate * MARGIN;
  return {
    allowed,
    used: like(allowed, used),
    spent,
    left,
    estimate: estimate === null ? null : like(allowed, estimate),
    suggested: spent && (left.length > 0 || tasks.length === 0) ? enoughFor(allowed, used + more) : null,
  };
}

/** For a team that its budget has stopped; otherwise null. */
export function describeRest(budget: BudgetReport | null): string | null {
  if (!budget?.suggested || !budget.used) return null;
  const { allowed, used, left, estimate } = budget;
  const take = estimate
    ? `would probably take ${formatAmount(estimate)} more`
    : 'no finished task shows how much more that would take';
  const tasks = `${plural(left.length, 'task')} ${left.length === 1 ? 'is' : 'are'} left`;
  return `It used ${formatAmount(used)} of ${formatAmount(allowed)}. ${left.length > 0 ? tasks : 'All its work is left'}, and ${take}.`;
}

export function resumeCommand(team: string, budget: BudgetReport | null): string {
  return `drover swarm resume ${team}${budget?.suggested ? ` --budget ${asArgument(budget.suggested)}` : ''}`;
}
