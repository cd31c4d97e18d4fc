import type { Spend } from '../../store/usage.ts';
import { type Amount, formatAmount, formatMoney, formatTokens } from '../../system/amounts.ts';

// Spending as every view gives it. The dashboard imports this file, so it uses nothing of Node's.

type Count = 'requests' | 'input' | 'cached' | 'cacheWrites' | 'output' | 'tokens';

/** The counts are null when nothing could be counted. */
export interface ShownSpend extends Record<Count, number | null>, Omit<Spend, Count> {
  /** A figure is given that lacks something: the use of the agents in `uncounted`, or the cost of `unpriced` tokens. */
  partial: boolean;
}

export interface ShownBudget {
  allowed: Amount;
  /** In the same unit; null if that is not known. */
  used: Amount | null;
  partial: boolean;
}

/** What an agent or a team has used since it was made, and what it may. */
export interface Spending {
  /** Null while nothing is recorded. */
  spend: ShownSpend | null;
  budget: ShownBudget | null;
}

/** Null when nothing is recorded. */
export function showSpend(spend: Spend | undefined): ShownSpend | null {
  if (!spend || (spend.requests === 0 && spend.uncounted.length === 0)) return null;
  const { requests, input, cached, cacheWrites, output, tokens, cost, unpriced, uncounted } = spend;
  const counted = requests > 0;
  const known = (count: number): number | null => (counted ? count : null);
  return {
    ...{ requests: known(requests), input: known(input), cached: known(cached), cacheWrites: known(cacheWrites) },
    ...{ output: known(output), tokens: known(tokens) },
    // A sum of many small costs ends in digits that mean nothing.
    cost: cost === null ? null : Number(cost.toFixed(6)),
    ...{ unpriced, uncounted, partial: counted && (uncounted.length > 0 || (cost !== null && unpriced > 0)) },
  };
}

export function showBudget(allowed: Amount | null | undefined, spend: ShownSpend | null): ShownBudget | null {
  if (!allowed) return null;
  const { tokens, cost, partial, uncounted } = spend ?? { tokens: 0, cost: 0, partial: false, uncounted: [] };
  if ('dollars' in allowed) return { allowed, used: cost === null ? null : { dollars: cost }, partial };
  return { allowed, used: tokens === null ? null : { tokens }, partial: partial && uncounted.length > 0 };
}

/** For a table. A `+` marks a partial figure, which `describeGaps` explains. */
export function countCell(spend: ShownSpend | null, count: Count = 'tokens'): string {
  if (!spend) return '-';
  const value = spend[count];
  return value === null ? 'unknown' : `${formatTokens(value)}${spend.uncounted.length > 0 ? '+' : ''}`;
}

export function costCell(spend: ShownSpend | null): string {
  if (!spend) return '-';
  return spend.cost === null ? 'unknown' : `${formatMoney(spend.cost)}${spend.partial ? '+' : ''}`;
}

/** The cells for tokens and for cost. The one that has a budget is given as spent of allowed, as in `1.2M/20M`. */
export function spendingCells({ spend, budget }: Spending): [tokens: string, cost: string] {
  const [tokens, cost] = [countCell(spend), costCell(spend)];
  if (!budget) return [tokens, cost];
  const { allowed, used, partial } = budget;
  const bare = (amount: Amount): string => formatAmount(amount).replace(' tokens', '');
  const both = `${used ? bare(used) : 'unknown'}${partial ? '+' : ''}/${bare(allowed).replace(/\.00$/, '')}`;
  return 'tokens' in allowed ? [both, cost] : [tokens, both];
}

/** As in `1.2M tokens, about $3.40 · 22% of $15.00 allowed`; null if there is nothing to say. */
export function describeSpending({ spend, budget }: Spending): string | null {
  return [spend && describeSpend(spend), budget && describeBudget(budget)].filter(Boolean).join(' · ') || null;
}

/** That as a line by itself, and under it what the figures leave out. */
export function describeSpendingFully(spending: Spending): string[] {
  const { spend } = spending;
  const total = describeSpending(spending);
  const lines = [spend?.tokens ? `Used ${total}` : total, spend?.partial && `Partial: ${describeGaps(spend)}`];
  return lines.flatMap((line) => line || []);
}

/** Rounded down, so that 100% means that it is spent. */
function describeBudget(budget: ShownBudget): string {
  const share = shareOf(budget);
  const part = share === null ? 'an unknown part' : `${Math.floor(100 * share + 1e-9)}%`;
  return `${budget.partial ? 'at least ' : ''}${part} of ${formatAmount(budget.allowed)} allowed`;
}

/** 1 is all of it. */
export function shareOf({ allowed, used }: ShownBudget): number | null {
  const size = (amount: Amount): number => ('tokens' in amount ? amount.tokens : amount.dollars);
  return used && size(used) / size(allowed);
}

/** As in `1.2M tokens, about $3.40`, `1.2M tokens, cost unknown` and `at least 1.2M tokens, at least $3.40`. */
export function describeSpend(spend: ShownSpend | null): string {
  if (!spend || spend.tokens === null) return 'tokens unknown';
  return `${spend.uncounted.length > 0 ? 'at least ' : ''}${formatTokens(spend.tokens)} tokens, ${describeCost(spend)}`;
}

function describeCost({ cost, partial }: ShownSpend): string {
  if (cost === null) return 'cost unknown';
  const money = formatMoney(cost);
  if (money.startsWith('<')) return partial ? 'cost partly unknown' : `under ${money.slice(1)}`;
  return `${partial ? 'at least' : 'about'} ${money}`;
}

/** What the figures leave out, as a clause; null if nothing. */
export function describeGaps({ uncounted, unpriced }: ShownSpend): string | null {
  const more = uncounted.length > 3 ? ` and ${uncounted.length - 3} more` : '';
  const gaps = [
    uncounted.length > 0 && `${uncounted.slice(0, 3).join(', ')}${more} could not be counted`,
    unpriced > 0 && `${formatTokens(unpriced)} tokens have no price`,
  ];
  return gaps.filter(Boolean).join('; ') || null;
}

/** A total, in sentences that say when it is partial, and why. */
export function describeTotal(spend: ShownSpend): string {
  if (spend.tokens === null) return `Tokens and cost are unknown: ${describeGaps(spend)}.`;
  return `Used ${describeSpend(spend)}.${spend.partial ? ` That is partial: ${describeGaps(spend)}.` : ''}`;
}
