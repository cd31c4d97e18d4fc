import { type Kysely, sql } from 'kysely';
import type { Db } from './schema.ts';

// Only a shared store has leases. Their times are the database's, so the hosts' own clocks do not matter to them.

export const DATABASE_NOW = sql<number>`(extract(epoch from clock_timestamp()) * 1000)::bigint`;

/** What a host will do for the others, and how it stands. */
export interface Offer {
  /** `address` is that of its remote, without any credentials; null when it has none. */
  repositories: { path: string; address: string | null }[];
  /** The offered providers whose programs are installed. */
  programs: string[];
  freeMemoryMb: number;
  /** The most agents that it runs at once; null leaves that to its memory. */
  maxAgents: number | null;
  ssh: string;
  version: string;
}

interface LeaseTable {
  host: string;
  /** The home that has the name. */
  holder: string;
  offer: Offer;
  renewedAt: number;
  expiresAt: number;
}

export interface Lease extends LeaseTable {
  live: boolean;
  /** When it was read. */
  now: number;
}

export async function listLeases(db: Db, host?: string): Promise<Lease[]> {
  const query = tables(db).selectFrom('leases').selectAll().select(DATABASE_NOW.as('now')).orderBy('host');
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
  const row = await tables(db)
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
  await tables(db).deleteFrom('leases').where('host', '=', host).execute();
}

function tables(db: Db): Kysely<{ leases: LeaseTable }> {
  return db as never;
}
