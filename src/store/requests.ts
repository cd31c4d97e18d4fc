import { sql } from 'kysely';
import { DATABASE_NOW } from './hosts.ts';
import type { Db, Reply, Request } from './schema.ts';

// What one host asks of another. A request is taken at most once and never late, and its row goes once it is read.

/** After this long past its time, nobody is left to read a request's reply. */
const FORGOTTEN_MS = 3_600_000;

export async function addRequest(db: Db, host: string, question: object, validMs: number): Promise<number> {
  const { id } = await db
    .insertInto('requests')
    .values({ host, question, status: 'asked', expiresAt: sql<number>`${DATABASE_NOW} + ${validMs}` })
    .returning('id')
    .executeTakeFirstOrThrow();
  return id;
}

/** Null once it has been removed. */
export async function findRequest(db: Db, id: number): Promise<(Request & { now: number }) | null> {
  const query = db.selectFrom('requests').selectAll().select(DATABASE_NOW.as('now')).where('id', '=', id);
  return (await query.executeTakeFirst()) ?? null;
}

/** Returns it as it last stood. If that is `asked`, it will never be carried out. */
export async function removeRequest(db: Db, id: number): Promise<Request | null> {
  return (await db.deleteFrom('requests').where('id', '=', id).returningAll().executeTakeFirst()) ?? null;
}

/** Marks the host's waiting requests as taken, passing over any that its sender is withdrawing. */
export function takeRequests(db: Db, host: string): Promise<Request[]> {
  const waiting = db
    .selectFrom('requests')
    .select('id')
    .where('host', '=', host)
    .where('status', '=', 'asked')
    .where('expiresAt', '>', DATABASE_NOW)
    .forUpdate()
    .skipLocked();
  return db.updateTable('requests').set({ status: 'taken' }).where('id', 'in', waiting).returningAll().execute();
}

export async function answerRequest(db: Db, id: number, reply: Reply): Promise<void> {
  await db.updateTable('requests').set({ status: 'answered', reply }).where('id', '=', id).execute();
}

/** Removes the host's requests that were taken but are not `inHand`, and those whose senders have gone. */
export async function dropOrphanedRequests(db: Db, host: string, inHand: readonly number[]): Promise<void> {
  await db
    .deleteFrom('requests')
    .where('host', '=', host)
    .where('id', 'not in', [0, ...inHand])
    .where(({ or, eb }) =>
      or([eb('status', '=', 'taken'), eb('expiresAt', '<', sql<number>`${DATABASE_NOW} - ${FORGOTTEN_MS}`)]),
    )
    .execute();
}
