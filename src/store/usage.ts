import { type RawBuilder, sql } from 'kysely';
import { costAt, ownPrice, type Prices } from '../system/prices.ts';
import type { Db, Tokens, UsageRow } from './schema.ts';
import { atomically } from './transaction.ts';

/** What was used, and what of it is not known. */
export interface Spend extends Tokens {
  requests: number;
  /** The part of `input` that was written to the cache. */
  cacheWrites: number;
  /** `input` and `output` together. */
  tokens: number;
  /** An estimate in US dollars, of the tokens that have a price. Null when something was used and none of it has one. */
  cost: number | null;
  /** How many of `tokens` have no price, and so are not in `cost`. */
  unpriced: number;
  /** The agents with use that could not be counted, and so is in none of these figures. */
  uncounted: string[];
}

export interface SpendFilter {
  team?: string;
  task?: string;
  /** Leaves out earlier agents of the name. */
  agent?: string;
  /** Only these, and not earlier agents of their names. */
  agents?: readonly string[];
  since?: number;
  /** Leaves out every agent whose name another has taken since. */
  present?: true;
}

export type SpendKey = 'agent' | 'team' | 'task' | 'model' | 'host' | 'day';

export interface SpendGroup extends Spend {
  /** Null for what had no team or task, or whose model is not known. A day is local, as in `2030-01-31`. */
  key: string | null;
  /** By task: the task's team. Otherwise null. */
  team: string | null;
  /** By agent: these are earlier agents of the name, not the one that has it now. */
  earlier: boolean;
}

type Sum = Omit<UsageRow, 'key' | 'at' | 'host' | 'task' | 'attempt' | 'provider' | 'agent'> & {
  name: string | number | null;
  uncounted: string | null;
};

/** A change of who spent something is made in both. */
export const LEDGER_TABLES = ['usage', 'tallies'] as const;

export const FIGURES = ['requests', 'input', 'cached', 'cacheWrites', 'output', 'cost'] as const;
export const HOUR_MS = 3_600_000;

/** Every time zone's midnight falls on a quarter of an hour. */
const QUARTER_MS = 900_000;

/** Keeps one insert below the limit on parameters. */
const BATCH = 200;

export async function spent(db: Db, prices: Prices, filter: SpendFilter = {}): Promise<Spend> {
  return totalSpend((await sums(db, filter)).map((sum) => priced(sum, prices)));
}

/** In the order of their keys. Whatever has no row in the ledger is left out. */
export async function spentBy(db: Db, prices: Prices, filter: SpendFilter, by: SpendKey): Promise<SpendGroup[]> {
  const groups = new Map<string, SpendGroup>();
  for (const sum of await sums(db, filter, by)) {
    const key = by === 'day' ? localDay(Number(sum.name) * QUARTER_MS) : (sum.name as string | null);
    const label = { key, team: key === null ? null : (sum.team ?? null), earlier: sum.earlier ?? false };
    const id = [label.team, key, label.earlier].join('\0');
    groups.set(id, { ...label, ...totalSpend([groups.get(id) ?? [], priced(sum, prices)].flat()) });
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

/** By the id of each of the team's tasks. What no task used is under null. */
export async function spentOnTasks(db: Db, prices: Prices, team: string): Promise<Map<string | null, Spend>> {
  return new Map((await spentBy(db, prices, { team }, 'task')).map((group) => [group.key, group]));
}

export function totalSpend(parts: readonly Spend[]): Spend {
  const sum = (key: Exclude<keyof Spend, 'uncounted'>): number =>
    parts.reduce((all, part) => all + (part[key] ?? 0), 0);
  const [tokens, unpriced] = [sum('tokens'), sum('unpriced')];
  const uncounted = [...new Set(parts.flatMap((part) => part.uncounted))].sort();
  const isUnknown = tokens === unpriced && (tokens > 0 || uncounted.length > 0);
  return {
    requests: sum('requests'),
    input: sum('input'),
    cached: sum('cached'),
    cacheWrites: sum('cacheWrites'),
    output: sum('output'),
    tokens,
    cost: isUnknown ? null : sum('cost'),
    unpriced,
    uncounted,
  };
}

/** Null unless all of it was counted. */
export function wholeTokens(spend: Spend | undefined): Tokens | null {
  return spend?.uncounted.length === 0 ? { input: spend.input, cached: spend.cached, output: spend.output } : null;
}

/**
 * Adds rows to the ledger. One that is there already keeps its owner, and its figures only ever rise: a reply can be
 * recorded again as it grows, and an agent can write its own records.
 */
export async function addUsage(db: Db, rows: readonly UsageRow[]): Promise<void> {
  const both = (column: string): unknown[] => [sql.ref(`usage.${column}`), sql.ref(`excluded.${column}`)];
  const higher = (column: string): RawBuilder<number> => {
    const [old, given] = both(column);
    return sql`case when ${old} is null or ${given} > ${old} then ${given} else ${old} end`;
  };
  const changes = Object.fromEntries(FIGURES.map((column) => [column, higher(column)]));
  // Input that is there already must not move to a cheaper rate, so its parts rise only as far as it does.
  const rise = (column: string): RawBuilder<number> => sql`(${higher(column)} - ${sql.ref(`usage.${column}`)})`;
  const fits = sql`${rise('cached')} + ${rise('cacheWrites')} <= ${rise('input')}`;
  for (const part of ['cached', 'cacheWrites'])
    changes[part] = sql`case when ${fits} then ${higher(part)} else ${sql.ref(`usage.${part}`)} end`;
  await atomically(db, async (tx) => {
    const hours = new Map<string, [agent: string, hour: number]>();
    for (const batch of batches(rows)) {
      const changed = await tx
        .insertInto('usage')
        .values(batch)
        .onConflict((conflict) =>
          conflict
            .column('key')
            .doUpdateSet({ ...changes, model: sql`coalesce(usage.model, excluded.model)` })
            .where(sql<boolean>`excluded.input > usage.input or excluded.output > usage.output`),
        )
        .returning(['agent', 'at'])
        .execute();
      for (const { agent, at } of changed) hours.set(`${agent} ${at - (at % HOUR_MS)}`, [agent, at - (at % HOUR_MS)]);
    }
    for (const [agent, hour] of hours.values()) await retally(tx, agent, hour);
  });
}

/** Sums one hour of an agent's anew. Rows with no price, or no count, are kept apart from the others. */
export async function retally(tx: Db, agent: string, hour: number): Promise<void> {
  const labels = ['host', 'agent', 'earlier', 'team', 'task', 'model'] as const;
  const summed = tx
    .selectFrom('usage')
    .select([sql.lit(hour).as('at'), ...labels, ...FIGURES.map((column) => tx.fn.sum(column).as(column))])
    .where((row) => row.and([row('agent', '=', agent), row('at', '>=', hour), row('at', '<', hour + HOUR_MS)]))
    .groupBy([...labels, sql`cost is null`, sql`requests = 0`]);
  await tx.deleteFrom('tallies').where('agent', '=', agent).where('at', '=', hour).execute();
  await tx
    .insertInto('tallies')
    .columns(['at', ...labels, ...FIGURES])
    .expression(summed)
    .execute();
}

/** A new agent takes an old name. It starts from nothing, unless it takes its place in the same team. */
export async function startAfresh(tx: Db, { name, team }: { name: string; team: string | null }): Promise<void> {
  await tx.deleteFrom('readings').where('agent', '=', name).execute();
  for (const table of LEDGER_TABLES)
    await tx
      .updateTable(table)
      .set({ earlier: true })
      .where('agent', '=', name)
      .$if(team !== null, (query) => query.where((row) => row.or([row('team', 'is', null), row('team', '!=', team)])))
      .execute();
}

/** PostgreSQL refuses one statement that has a key twice. */
function* batches(rows: readonly UsageRow[]): Generator<UsageRow[]> {
  let batch = new Map<string, UsageRow>();
  for (const row of rows) {
    if (batch.size === BATCH || batch.has(row.key)) {
      yield [...batch.values()];
      batch = new Map();
    }
    batch.set(row.key, row);
  }
  if (batch.size > 0) yield [...batch.values()];
}

/** Sums that each have one price: the same model, and a cost in all of their rows or in none. */
async function sums(db: Db, filter: SpendFilter, by?: SpendKey): Promise<Sum[]> {
  if (filter.agents?.length === 0) return [];
  const name = by === 'day' ? sql`at / ${sql.lit(QUARTER_MS)}` : by && sql.ref(by);
  const uncounted = sql`case when requests = 0 then agent end`;
  const more = by === 'task' ? (['team'] as const) : by === 'agent' ? (['earlier'] as const) : [];
  // An hour's sums cannot tell when in the hour something was used.
  let query = db
    .selectFrom(!filter.since && by !== 'day' ? 'tallies' : 'usage')
    .select(['model', ...more, (name ?? sql`null`).as('name'), uncounted.as('uncounted')])
    .select(FIGURES.map((column) => sql`sum(cast(${sql.ref(column)} as double precision))`.as(column)))
    .groupBy(['model', ...more, ...(name ? [name] : []), uncounted, sql`cost is null`]);
  for (const column of ['team', 'task', 'agent'] as const) {
    const value = filter[column];
    if (value !== undefined) query = query.where(column, '=', value);
  }
  if (filter.agents) query = query.where('agent', 'in', filter.agents);
  if (filter.agent !== undefined || filter.agents || filter.present) query = query.where('earlier', '=', false);
  if (filter.since !== undefined) query = query.where('at', '>=', filter.since);
  return (await query.execute()) as unknown as Sum[];
}

function priced(sum: Sum, prices: Prices): Spend {
  const { requests, input, cached, cacheWrites, output, uncounted } = sum;
  const own = ownPrice(prices, sum.model);
  const cost = own ? costAt(own, sum) : sum.cost;
  const tokens = input + output;
  const unknown = { unpriced: cost === null ? tokens : 0, uncounted: uncounted === null ? [] : [uncounted] };
  return { requests, input, cached, cacheWrites, output, tokens, cost, ...unknown };
}

function localDay(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
