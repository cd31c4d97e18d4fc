import type { Agent, Db } from '../../store/schema.ts';
import type { Prices } from '../../system/prices.ts';
import type { Allowance, Allowances } from './allowance.ts';
import { budgetAllowances } from './budgets.ts';
import { reserveAllowances } from './reserve.ts';

/** Gives each of the agents that is near or at a limit of its kind, with that limit. It reads nothing if none has one. */
export type AllowanceSource = (
  db: Db,
  agents: readonly Agent[],
  prices: Prices,
) => Promise<[agent: string, Allowance][]>;

const SOURCES: AllowanceSource[] = [budgetAllowances, reserveAllowances];

export async function readAllowances(db: Db, agents: readonly Agent[], prices: Prices): Promise<Allowances> {
  const all = new Map<string, Allowance[]>();
  for (const source of SOURCES)
    for (const [name, allowance] of await source(db, agents, prices))
      all.set(name, [...(all.get(name) ?? []), allowance]);
  return all;
}
