import { setImmediate } from 'node:timers/promises';
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { lastRequest, recalledMessages, WATCHDOG } from './messages.ts';
import { IS_SEEN } from './notifications.ts';
import type { Agent, Db, Schema } from './schema.ts';
import { awaitsPlan, listTeams } from './teams.ts';

// Which rows go once they are old. docs/pruning.md gives the same rules in words.

/** Rows from this stretch of time may go, unless they belong to one of `keptTeams`. */
export interface Expired {
  from: number;
  before: number;
  keptTeams: readonly string[];
}

/** So few that no other writer notices the wait. */
const BATCH = 500;

export async function findExpired(db: Db, before: number): Promise<Expired> {
  const alerts = db.selectFrom('journal').select('seq').where('alert', '=', true).where(sql<SqlBool>`not ${IS_SEEN}`);
  const keptTeams: string[] = [];
  for (const team of await listTeams(db)) {
    const { name, status, verdict, settings } = team;
    const endedAt = status === 'shutdown' ? settings.shutdown?.at : verdict?.at;
    const unseenVerdict = alerts.where('team', '=', name).where('event', '=', 'finalized');
    if ((endedAt ?? before) >= before || awaitsPlan(team) || (await unseenVerdict.executeTakeFirst()))
      keptTeams.push(name);
  }
  // Earlier releases kept all but the journal for good, so what they stored stays.
  const upgrade = await db.selectFrom('upgrades').select('at').executeTakeFirst();
  return { from: upgrade?.at ?? 0, before, keptTeams };
}

/** Of a row that has a `team`. */
export function isOfNoKeptTeam({ keptTeams }: Expired): Expression<SqlBool> {
  return sql`(team is null or team not in (${sql.join(['', ...keptTeams])}))`;
}

/** Leaves the alerts that nobody has seen. */
export async function pruneJournal(db: Db, expired: Expired): Promise<void> {
  const old = db
    .selectFrom('journal')
    .where('at', '<', expired.before)
    .where(isOfNoKeptTeam(expired))
    .where((row) => row.or([row('alert', '=', false), IS_SEEN]));
  await deleteRows(db, 'journal', 'seq', old);
}

/** Leaves mail that has not arrived, and what drover may yet recall to an agent. */
export async function pruneMessages(db: Db, expired: Expired, agents: readonly Agent[]): Promise<void> {
  const { from, before } = expired;
  const isSpent: Expression<SqlBool> = sql`(status in ('delivered', 'filed') or (status = 'withdrawn' and sender = ${WATCHDOG}))`;
  const old = db
    .selectFrom('messages')
    .where('createdAt', '>=', from)
    .where('createdAt', '<', before)
    .where((row) => row('deliveredAt', 'is', null).or('deliveredAt', '<', before))
    .where(isSpent)
    .where(isOfNoKeptTeam(expired));
  for (const { recipient } of await old.select('recipient').distinct().execute()) {
    const agent = agents.find(({ name }) => name === recipient);
    const needed = agent ? [...(await recalledMessages(db, agent)), await lastRequest(db, recipient)] : [];
    const kept = [0, ...needed.map((message) => message?.seq ?? 0)];
    await deleteRows(db, 'messages', 'seq', old.where('recipient', '=', recipient).where('seq', 'not in', kept));
  }
}

/** Only those of a team whose work is merged, and whose refs have been pruned. */
export async function pruneAttempts(db: Db, { from, before }: Expired): Promise<void> {
  const teams = db.selectFrom('teams').select(['name', 'settings']).where('status', '=', 'archived');
  const old = db.selectFrom('attempts').where('startedAt', '>=', from).where('endedAt', '<', before);
  for (const { name, settings } of await teams.where('name', 'in', old.select('team')).execute())
    if (settings.pruned) await deleteRows(db, 'attempts', 'id', old.where('team', '=', name));
}

/** How far a conversation's records were read, once its agent has left it and all of them are read. */
export async function pruneReadings(db: Db, before: number): Promise<void> {
  const isLeft = sql<SqlBool>`since is null and exists (select 1 from agents where name = readings.agent
    and "createdAt" < ${before} and (wanted = 'removed' or agents.conversation <> readings.conversation))`;
  if (await db.selectFrom('readings').select('agent').where(isLeft).limit(1).executeTakeFirst())
    await db.deleteFrom('readings').where(isLeft).execute();
}

/** A few at a time, so that neither the store nor this process is held up. With none to delete, it writes nothing. */
async function deleteRows<Table extends keyof Schema>(
  db: Db,
  table: Table,
  key: 'seq' | 'id',
  rows: SelectQueryBuilder<Schema, Table, object>,
): Promise<void> {
  for (;;) {
    const batch = await rows.select(sql.ref<number>(key).as('key')).limit(BATCH).$castTo<{ key: number }>().execute();
    if (batch.length === 0) return;
    const keys = sql.join(batch.map((row) => row.key));
    await sql`delete from ${sql.table(table)} where ${sql.ref(key)} in (${keys})`.execute(db);
    await setImmediate();
  }
}
