import type { Agent, Db } from '../../store/schema.ts';
import type { Allowance, Allowances } from './allowance.ts';

/** Gives each of the agents that is near or at a limit of its kind, with that limit. It reads nothing if none has one. */
export type AllowanceSource = (db: Db, agents: readonly Agent[]) => Promise<[agent: string, Allowance][]>;

const SOURCES: AllowanceSource[] = [];

export async function readAllowances(db: Db, agents: readonly Agent[]): Promise<Allowances> {
  const all = new Map<string, Allowance[]>();
  for (const source of SOURCES)
    for (const [name, allowance] of await source(db, agents)) all.set(name, [...(all.get(name) ?? []), allowance]);
  return all;
}
