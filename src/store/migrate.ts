import { Migrator, sql } from 'kysely';
import { DroverError } from '../system/errors.ts';
import { MIGRATIONS } from './migrations/index.ts';
import type { Db } from './schema.ts';

/** Whether a store that has been migrated before needs nothing more. It only reads, and refuses a newer drover's. */
export async function isUpToDate(db: Db, address: string, remedy: string): Promise<boolean> {
  const { rows } = await sql<{ name: string }>`select name from kysely_migration`.execute(db);
  const unknown = rows.find(({ name }) => !Object.hasOwn(MIGRATIONS, name));
  if (!unknown) return rows.length === Object.keys(MIGRATIONS).length;
  throw new DroverError(
    'refused',
    `the store ${address} was written by a newer drover (format ${unknown.name}), so it was left untouched.`,
    remedy,
  );
}

/** With `inTransaction`, the caller has begun one. */
export async function applyMigrations(db: Db, inTransaction: boolean): Promise<void> {
  const provider = { getMigrations: async () => MIGRATIONS };
  const { error } = await new Migrator({ db, provider, disableTransactions: inTransaction }).migrateToLatest();
  if (error) throw error;
}
