import { type SqlBool, sql } from 'kysely';
import type { Db, JournalEntry, Notification } from './schema.ts';

export type Owed = JournalEntry & Pick<Notification, 'channel' | 'attempts' | 'dueAt'>;

/** Stands as a channel in the row which says that a person's report had the alert. */
const REPORT = 'report';

/** Of an entry in `journal`: a person's report had it, or it was sent somewhere that keeps it. These two only flash it. */
export const IS_SEEN = sql<SqlBool>`exists (select 1 from notifications
  where entry = journal.seq and status = 'sent' and channel not in ('tmux', 'desktop'))`;

/** Notes that a person has been given a report on that period. It writes only if the period has alerts that were unseen. */
export async function markReported(db: Db, from: number, to: number): Promise<void> {
  const unseen = db
    .selectFrom('journal')
    .select(['seq', sql.lit(REPORT).as('channel'), sql.lit('sent').as('status')])
    .select([sql.lit(1).as('attempts'), sql.lit(0).as('dueAt')])
    .where((row) => row.and([row('alert', '=', true), row('at', '>=', from), row('at', '<=', to), row.not(IS_SEEN)]));
  if (!(await unseen.limit(1).executeTakeFirst())) return;
  await db
    .insertInto('notifications')
    .columns(['entry', 'channel', 'status', 'attempts', 'dueAt'])
    .expression(unseen)
    .execute();
}

/** Owes each of the host's new alerts since `since` to every channel. */
export async function queueNotifications(db: Db, host: string, channels: string[], since: number): Promise<void> {
  const alerts = await db
    .selectFrom('journal')
    .leftJoin('notifications', (join) => join.onRef('entry', '=', 'journal.seq').on('channel', '!=', REPORT))
    .select('journal.seq')
    .where('journal.alert', '=', true)
    .where('journal.at', '>=', since)
    .where('journal.host', '=', host)
    .where('notifications.entry', 'is', null)
    .execute();
  for (const { seq } of channels.length > 0 ? alerts : []) {
    await db
      .insertInto('notifications')
      .values(channels.map((channel) => ({ entry: seq, channel, status: 'owed' as const, attempts: 0, dueAt: 0 })))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

/** Oldest first. */
export function owedNotifications(db: Db, host: string): Promise<Owed[]> {
  return db
    .selectFrom('notifications')
    .innerJoin('journal', 'journal.seq', 'notifications.entry')
    .selectAll('journal')
    .select(['channel', 'attempts', 'dueAt'])
    .where('status', '=', 'owed')
    .where('host', '=', host)
    .orderBy('seq')
    .execute();
}

export async function updateNotification(db: Db, owed: Owed, changes: Partial<Notification>): Promise<void> {
  await db
    .updateTable('notifications')
    .set(changes)
    .where('entry', '=', owed.seq)
    .where('channel', '=', owed.channel)
    .execute();
}
