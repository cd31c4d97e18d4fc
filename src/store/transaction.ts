import type { Db } from './schema.ts';
import { inheritSharing } from './sharing.ts';

const readings = new WeakSet<Db>();

/**
 * Runs `work` as one transaction, or as part of the one that `db` already is. Transactions run one at a time across
 * all processes and hosts, so `work` may read, decide and write; it must use only `tx`, and wait for nothing else.
 */
export function atomically<T>(db: Db, work: (tx: Db) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute((tx) => work(inheritSharing(db, tx)));
}

/** For `work` that only reads: it sees the store as it was at one instant, and holds up no writer. */
export function atOneInstant<T>(db: Db, work: (tx: Db) => Promise<T>): Promise<T> {
  if (db.isTransaction) return work(db);
  const reading = db.transaction().setAccessMode('read only');
  return reading.execute((tx) => {
    readings.add(tx);
    return work(inheritSharing(db, tx));
  });
}

/** Whether what `db` reads may hold writes of its own that are yet to be undone. */
export function mayRollBack(db: Db): boolean {
  return db.isTransaction && !readings.has(db);
}
