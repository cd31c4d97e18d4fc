import { sql } from 'kysely';
import type { Db } from './schema.ts';
import { isShared } from './sharing.ts';

/** Two equal revisions from one connection mean that nothing was written in between. */
export interface Revision {
  /** How many rows this connection has changed. */
  own: number;
  /** Changes when another connection commits. */
  others: number;
}

/** Null for a shared store, which keeps no such count. */
export async function readRevision(db: Db): Promise<Revision | null> {
  if (isShared(db)) return null;
  const query = sql<Revision>`select total_changes() as own, data_version as others from pragma_data_version`;
  return (await query.execute(db)).rows[0] ?? null;
}
