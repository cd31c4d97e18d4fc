import { waitFor } from '../system/clock.ts';
import { isAlive, thisProcess } from '../system/processes.ts';
import type { Db } from './schema.ts';
import { atomically } from './transaction.ts';

/**
 * Runs `work` as the only process that operates on an agent or a team, after waiting for any other to finish.
 * A holder that has died holds nothing, so `work` must be able to pick up from wherever it stopped.
 */
export async function operating<T>(
  db: Db,
  table: 'agents' | 'teams',
  name: string,
  work: () => Promise<T>,
): Promise<T> {
  const take = (): Promise<boolean> =>
    atomically(db, async (tx) => {
      const row = await tx.selectFrom(table).select('operator').where('name', '=', name).executeTakeFirst();
      if (isAlive(row?.operator ?? null)) return false;
      await tx.updateTable(table).set({ operator: thisProcess() }).where('name', '=', name).execute();
      return true;
    });
  await waitFor(take, Number.POSITIVE_INFINITY);
  try {
    return await work();
  } finally {
    await db.updateTable(table).set({ operator: null }).where('name', '=', name).execute();
  }
}
