import { setImmediate } from 'node:timers/promises';
import { type Expression, type SqlBool, sql } from 'kysely';
import { type Expired, isOfNoKeptTeam } from './retention.ts';
import type { Db, UsageRow } from './schema.ts';
import { atomically } from './transaction.ts';
import { FIGURES, HOUR_MS, retally } from './usage.ts';

/** Begins the key of a row that stands for a day's requests. */
const DAY = 'day ';
const LABELS = ['host', 'agent', 'earlier', 'team', 'task', 'provider', 'model'] as const;

export interface Summing extends Expired {
  host: string;
  /** Budgets count from these instants, so their days are left as they are. */
  countedFrom: readonly number[];
  /** Records what the agents' own files have gained. Afterwards, none of that from a summed day is taken. */
  readRecords(): Promise<void>;
}

/** Puts one row for each local day, agent, task and model in the place of that day's requests. No total changes. */
export async function sumOldUsage(db: Db, summing: Summing): Promise<void> {
  const { host, from, before, countedFrom, readRecords } = summing;
  // A row that begins `unseen` is found by its key, and keeps its agent at rest.
  const own = sql<SqlBool>`(host = ${host} and at >= ${from} and key not like 'unseen %' and ${isOfNoKeptTeam(summing)})`;
  const single = db.selectFrom('usage').where(own).where('key', 'not like', `${DAY}%`);
  const firstFrom = (at: number): Promise<{ at: number } | undefined> =>
    single
      .select('at')
      .where('at', '>=', at)
      .where('at', '<', midnight(before))
      .orderBy('at')
      .limit(1)
      .executeTakeFirst();
  let first = await firstFrom(from);
  if (first) await readRecords();
  while (first) {
    const day = { from: midnight(first.at), before: midnight(first.at, 1) };
    const inDay = sql<SqlBool>`(${own} and at >= ${day.from} and at < ${day.before})`;
    const isCounted = countedFrom.some((at) => at >= day.from && at < day.before);
    for (const { agent } of isCounted ? [] : await single.where(inDay).select('agent').distinct().execute()) {
      await atomically(db, (tx) => sumDay(tx, agent, day.before, sql<SqlBool>`(${inDay} and agent = ${agent})`));
      await setImmediate();
    }
    first = await firstFrom(day.before);
  }
}

async function sumDay(tx: Db, agent: string, dayEnd: number, which: Expression<SqlBool>): Promise<void> {
  const sums = await tx
    .selectFrom('usage')
    // With the time of its last request, a sum is in every period that has any of them.
    .select([...LABELS, tx.fn.max('at').as('at')])
    .select(FIGURES.map((column) => sql`sum(cast(${sql.ref(column)} as double precision))`.as(column)))
    .where(which)
    .groupBy([...LABELS, sql`cost is null`, sql`requests = 0`])
    .execute();
  const hourOf = sql<number>`at - at % ${sql.lit(HOUR_MS)}`.as('hour');
  const hours = await tx.selectFrom('usage').select(hourOf).distinct().where(which).execute();
  await tx.deleteFrom('usage').where(which).execute();
  for (const sum of sums) {
    const row = { ...sum, key: DAY + crypto.randomUUID(), attempt: null } as UsageRow;
    await tx.insertInto('usage').values(row).execute();
  }
  for (const { hour } of hours) await retally(tx, agent, hour);
  // The keys that told a request from its copy are gone, so a file that is read again must not give them again.
  const open = tx.updateTable('readings').where('agent', '=', agent).where('since', '<', dayEnd);
  await open.set({ since: dayEnd }).execute();
}

/** When the local day that has this instant begins, or a later one. */
function midnight(at: number, daysLater = 0): number {
  const date = new Date(at);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + daysLater).getTime();
}
