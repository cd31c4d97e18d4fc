import { setImmediate } from 'node:timers/promises';
import { type Expression, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { eventsWith } from './events.ts';
import { AWAITS_READER, lastRequest, recalledMessages, WATCHDOG } from './messages.ts';
import { IS_SEEN } from './notifications.ts';
import type { Agent, Db, Schema, Team } from './schema.ts';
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

const DAY_MS = 24 * 3_600_000;
const LEAP = { leastMs: 180 * DAY_MS, doubtedMs: 7 * DAY_MS };

export async function findExpired(db: Db, before: number): Promise<Expired> {
  const isKept = (team: Team): boolean =>
    endOf(team) === undefined || awaitsLook(team) || (team.settings.seenAt ?? before) >= before;
  const keptTeams = (await listTeams(db, { archived: true })).filter(isKept).map(({ name }) => name);
  // Earlier releases kept all but the journal for good, so what they stored stays.
  const upgrade = await db.selectFrom('upgrades').select('at').executeTakeFirst();
  return { from: upgrade?.at ?? 0, before, keptTeams };
}

/** Whether the team has ended, and no person has been shown it since. */
export function awaitsLook(team: Team): boolean {
  return (endOf(team) ?? 0) > (team.settings.seenAt ?? 0);
}

/** Undefined while it is at work. */
function endOf(team: Team): number | undefined {
  const { status, verdict, settings, createdAt } = team;
  if (status === 'shutdown' || status === 'archived') return verdict?.at ?? settings.shutdown?.at ?? createdAt;
  return awaitsPlan(team) ? undefined : verdict?.at;
}

/** Whether the clock leapt forward lately, by more than a machine is often left off. If it is wrong, nothing is old. */
export async function isClockDoubtful(db: Db, journalMs: number): Promise<boolean> {
  // A short journal has nothing from further back, with or without a leap.
  const lately = Date.now() - Math.min(LEAP.doubtedMs, journalMs / 2);
  const settled = db.selectFrom('journal').select('at').where('at', '<', lately);
  const last = await settled.orderBy('at', 'desc').limit(1).executeTakeFirst();
  return last !== undefined && last.at < Date.now() - LEAP.leastMs;
}

/** Of a row that has a `team`. */
export function isOfNoKeptTeam({ keptTeams }: Expired): Expression<SqlBool> {
  return isOfNone(keptTeams);
}

function isOfNone(teams: readonly string[]): Expression<SqlBool> {
  return sql`(team is null or team not in (${sql.join(['', ...teams])}))`;
}

/** Leaves the alerts that nobody has seen, and what a review needs of work that may yet be merged. */
export async function pruneJournal(db: Db, expired: Expired): Promise<void> {
  const unmerged = (await listTeams(db, { archived: true })).filter(({ settings }) => !settings.pruned);
  const old = db
    .selectFrom('journal')
    .where('at', '<', expired.before)
    .where(isOfNoKeptTeam(expired))
    .where((row) => row('event', 'not in', eventsWith('rulings')).or(isOfNone(unmerged.map(({ name }) => name))))
    .where((row) => row.or([row('alert', '=', false), IS_SEEN]));
  await deleteRows(db, 'journal', 'seq', old);
}

/** Leaves mail that has not arrived or that only agents have seen, and what drover may yet recall to an agent. */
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
    let spent = old.where('recipient', '=', recipient).where('seq', 'not in', kept);
    // Only an agent that is still there has an inbox to read.
    if (agent && agent.wanted !== 'removed')
      spent = spent.where((row) => row('createdAt', '<', agent.createdAt).or(row.not(AWAITS_READER)));
    await deleteRows(db, 'messages', 'seq', spent);
  }
}

/** Only those of a team whose work is merged, and whose refs have been pruned. */
export async function pruneAttempts(db: Db, { from, before, keptTeams }: Expired): Promise<void> {
  const teams = db.selectFrom('teams').select(['name', 'settings']).where('status', '=', 'archived');
  const old = db.selectFrom('attempts').where('startedAt', '>=', from).where('endedAt', '<', before);
  for (const { name, settings } of await teams.where('name', 'in', old.select('team')).execute())
    if (settings.pruned && !keptTeams.includes(name))
      await deleteRows(db, 'attempts', 'id', old.where('team', '=', name));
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
