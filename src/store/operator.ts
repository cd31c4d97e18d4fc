import { waitFor } from '../system/clock.ts';
import { isAlive, thisProcess } from '../system/processes.ts';
import type { Db } from './schema.ts';
import { atomically } from './transaction.ts';

const active = new Set<string>();

/**
 * Runs `work` as the only process that operates on an agent or a team, after waiting for any other to finish.
 * A holder that has died holds nothing, so `work` must be able to pick up from wherever it stopped.
 * A process can reserve a row beforehand by writing itself as its `operator`.
 */
export async function operating<T>(
  db: Db,
  table: 'agents' | 'teams',
  name: string,
  work: () => Promise<T>,
): Promise<T> {
  const key = `${table}/${name}`;
  const take = (): Promise<boolean> =>
    atomically(db, async (tx) => {
      const row = await tx.selectFrom(table).select('operator').where('name', '=', name).executeTakeFirst();
      const holder = row?.operator ?? null;
      if (active.has(key) || (holder?.pid !== process.pid && isAlive(holder))) return false;
      await tx.updateTable(table).set({ operator: thisProcess() }).where('name', '=', name).execute();
      active.add(key);
      return true;
    });
  await waitFor(take, Number.POSITIVE_INFINITY);
  try {
    return await work();
  } finally {
    const release = db.updateTable(table).set({ operator: null }).where('name', '=', name).execute();
    await release.finally(() => active.delete(key));
  }
}

/** Whether another process is operating on the row now. */
export function isOperatedOn(row: { operator: { pid: number; start: string } | null }): boolean {
  return row.operator?.pid !== process.pid && isAlive(row.operator);
}
