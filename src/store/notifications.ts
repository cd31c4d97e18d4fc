import type { Db, JournalEntry, Notification } from './schema.ts';

export type Owed = JournalEntry & Pick<Notification, 'channel' | 'attempts' | 'dueAt'>;

/** Owes each of the host's new alerts since `since` to every channel. */
export async function queueNotifications(db: Db, host: string, channels: string[], since: number): Promise<void> {
  const alerts = await db
    .selectFrom('journal')
    .leftJoin('notifications', 'notifications.entry', 'journal.seq')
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
