import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, Migrator, sql } from 'kysely';
import { waitFor } from '../system/clock.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { MIGRATIONS } from './migrations/index.ts';
import type { Db, Schema } from './schema.ts';
import { sqliteDialect } from './sqlite.ts';

export function storePath(homeDir: string): string {
  return join(homeDir, 'drover.db');
}

/** Opens the store and brings it up to date. Any number of processes may do so at once. */
export async function openStore(homeDir: string): Promise<Db> {
  const path = storePath(homeDir);
  let db: Db | undefined;
  try {
    // Only a new file is opened here: closing any descriptor of an open database would drop SQLite's locks on it.
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    db = new Kysely<Schema>({ dialect: sqliteDialect(path) });
    const applied = await appliedMigrations(db, path);
    await sql`pragma synchronous = full`.execute(db);
    if (applied.length < Object.keys(MIGRATIONS).length) await migrate(db);
    return db;
  } catch (error) {
    await db?.destroy();
    if (error instanceof DroverError) throw error;
    throw new DroverError(
      'failed',
      `cannot open the store ${path}: ${messageOf(error)}`,
      'Check it with: drover doctor',
    );
  }
}

/** Refuses a store that a newer drover has migrated. It only reads. */
async function appliedMigrations(db: Db, path: string): Promise<string[]> {
  const tables = await sql`select 1 from sqlite_master where name = 'kysely_migration'`.execute(db);
  if (tables.rows.length === 0) return [];
  const { rows } = await sql<{ name: string }>`select name from kysely_migration`.execute(db);
  const unknown = rows.find(({ name }) => !Object.hasOwn(MIGRATIONS, name));
  if (!unknown) return rows.map(({ name }) => name);
  throw new DroverError(
    'refused',
    `the store ${path} was written by a newer drover (format ${unknown.name}), so it was left untouched.`,
    'Upgrade drover, or set DROVER_HOME to another folder.',
  );
}

async function migrate(db: Db): Promise<void> {
  // Changing the journal mode does not wait for other openers, as every other statement does.
  const useWal = (): Promise<unknown> =>
    sql`pragma journal_mode = wal`.execute(db).catch((error: unknown) => {
      if (messageOf(error).includes('locked')) return null;
      throw error;
    });
  if (!(await waitFor(useWal, 30_000, 10))) throw new Error('it is locked');
  // The migrator refuses a Kysely transaction. There is one connection, and closing it after a failure rolls back.
  await sql`begin immediate`.execute(db);
  const provider = { getMigrations: async () => MIGRATIONS };
  const { error } = await new Migrator({ db, provider, disableTransactions: true }).migrateToLatest();
  if (error) throw error;
  await sql`commit`.execute(db);
}
