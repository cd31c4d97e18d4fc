import type { Db, Host } from './schema.ts';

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
