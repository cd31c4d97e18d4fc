import type { Amount } from '../../system/amounts.ts';

/** What a team, or an agent in no team, may spend. Null where a person has said `none`. */
export interface Budgets {
  budget?: Amount | null | undefined;
  taskBudget?: Amount | null | undefined;
}

export interface TeamBudgets extends Budgets {
  /** The agent that created the team while it had a budget itself. What the team spends counts against that too. */
  payer?: string | undefined;
  /** By task: when a person last gave it a new try. Its budget counts from then. */
  renewedAt?: Record<string, number>;
}
