import type { Db, Host } from './schema.ts';

const NEW_HOST = { watchdog: null, heartbeatAt: null, mode: 'on', held: false } as const;

export async function getHost(db: Db, name: string): Promise<Host> {
  return (
    (await db.selectFrom('hosts').selectAll().where('name', '=', name).executeTakeFirst()) ?? { name, ...NEW_HOST }
  );
}

/** The hosts whose watchdogs would start no task: held, stopped or only observing. */
export async function pausedHosts(db: Db): Promise<string[]> {
  const hosts = await db.selectFrom('hosts').select(['name', 'mode', 'held']).execute();
  return hosts.filter(({ mode, held }) => held || mode !== 'on').map(({ name }) => name);
}

export async function updateHost(db: Db, name: string, changes: Partial<Omit<Host, 'name'>>): Promise<void> {
  await db
    .insertInto('hosts')
    .values({ name, ...NEW_HOST, ...changes })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(changes))
    .execute();
}
