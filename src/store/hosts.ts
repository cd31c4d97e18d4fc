import { sql } from 'kysely';
import type { Db, Host, LeaseTable } from './schema.ts';

const NEW_HOST = { watchdog: null, heartbeatAt: null, mode: 'on', held: false } as const;

export async function getHost(db: Db, name: string): Promise<Host> {
  return (
    (await db.selectFrom('hosts').selectAll().where('name', '=', name).executeTakeFirst()) ?? { name, ...NEW_HOST }
  );
}

export async function updateHost(db: Db, name: string, changes: Partial<Omit<Host, 'name'>>): Promise<void> {
  await db
    .insertInto('hosts')
    .values({ name, ...NEW_HOST, ...changes })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(changes))
    .execute();
}

// Only a shared store has leases. Their times are the database's, so the hosts' own clocks do not matter to them.

export const DATABASE_NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;

export interface Lease extends LeaseTable {
  live: boolean;
  /** When it was read. */
  now: number;
}

export async function listLeases(db: Db, host?: string): Promise<Lease[]> {
  const query = db.selectFrom('leases').selectAll().select(DATABASE_NOW.as('now')).orderBy('host');
  const rows = await (host === undefined ? query : query.where('host', '=', host)).execute();
  return rows.map((row) => ({ ...row, live: row.expiresAt > row.now }));
}

export async function findLease(db: Db, host: string): Promise<Lease | null> {
  return (await listLeases(db, host))[0] ?? null;
}

/** False if another home has a live lease under that name. */
export async function renewLease(
  db: Db,
  { host, holder, offer }: Pick<Lease, 'host' | 'holder' | 'offer'>,
  durationMs: number,
): Promise<boolean> {
  const renewed = { holder, offer, renewedAt: DATABASE_NOW, expiresAt: sql<number>`${DATABASE_NOW} + ${durationMs}` };
  const row = await db
    .insertInto('leases')
    .values({ host, ...renewed })
    .onConflict((conflict) =>
      conflict
        .column('host')
        .doUpdateSet(renewed)
        .where(({ or, eb }) => or([eb('leases.holder', '=', holder), eb('leases.expiresAt', '<=', DATABASE_NOW)])),
    )
    .returning('host')
    .executeTakeFirst();
  return row !== undefined;
}

export async function dropLease(db: Db, host: string): Promise<void> {
  await db.deleteFrom('leases').where('host', '=', host).execute();
}
