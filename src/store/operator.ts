import { waitFor } from '../system/clock.ts';
import { DroverError, isPassing } from '../system/errors.ts';
import { isAlive, thisProcess } from '../system/processes.ts';
import type { Db } from './schema.ts';
import { isElsewhere } from './sharing.ts';
import { atomically } from './transaction.ts';

type Table = 'agents' | 'teams';

const RELEASE_RETRY_MS = 2000;

const active = new Set<string>();

/**
 * Runs `work` as the only process that operates on an agent or a team, after waiting for any other to finish.
 * A holder that has died holds nothing, so `work` must be able to pick up from wherever it stopped.
 * A process can reserve a row beforehand by writing itself as its `operator`.
 * Only processes of the row's own host may operate on it, since only they can tell whether the holder lives.
 * With `busy`, it throws that error instead of waiting.
 */
export async function operating<T>(
  db: Db,
  table: Table,
  name: string,
  work: () => Promise<T>,
  busy?: Error,
): Promise<T> {
  const key = `${table}/${name}`;
  const held = (): false => {
    if (busy) throw busy;
    return false;
  };
  const take = (): Promise<boolean> =>
    atomically(db, async (tx) => {
      const row = await tx.selectFrom(table).select(['operator', 'host']).where('name', '=', name).executeTakeFirst();
      if (row && isElsewhere(db, row))
        throw new DroverError('refused', `${name} is in the care of host ${row.host}.`, 'Run this command there.');
      if (row && isOperatedOn(row)) return held();
      await tx.updateTable(table).set({ operator: thisProcess() }).where('name', '=', name).execute();
      return true;
    });
  await waitFor(() => (active.has(key) ? held() : active.add(key)), Number.POSITIVE_INFINITY);
  try {
    await waitFor(take, Number.POSITIVE_INFINITY);
    return await work().finally(() => release(db, table, name));
  } finally {
    active.delete(key);
  }
}

/** Whether another process is operating on the row now. */
export function isOperatedOn(row: { operator: { pid: number; start: string } | null }): boolean {
  return row.operator?.pid !== process.pid && isAlive(row.operator);
}

/** The row may have gone to another host meanwhile. A process that lives on through an outage or a full disk lets go after it. */
async function release(db: Db, table: Table, name: string): Promise<void> {
  const own = db.updateTable(table).where('name', '=', name).where('operator', '=', thisProcess());
  try {
    await own.set({ operator: null }).execute();
  } catch (error) {
    if (!isPassing(error)) throw error;
    const again = (): unknown => operating(db, table, name, async () => {}).catch(retry);
    const retry = (failure: unknown): unknown => isPassing(failure) && setTimeout(again, RELEASE_RETRY_MS).unref();
    retry(error);
  }
}
