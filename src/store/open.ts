import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, sql } from 'kysely';
import { waitFor } from '../system/clock.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { applyMigrations, isUpToDate } from './migrate.ts';
import type { Db, Schema } from './schema.ts';
import { databaseUrl } from './sharing.ts';
import { sqliteDialect } from './sqlite.ts';

export function storePath(homeDir: string): string {
  return join(homeDir, 'drover.db');
}

/** Opens the home's store and brings it up to date. Any number of processes may do so at once. */
export async function openStore(home: Home, env: NodeJS.ProcessEnv = process.env): Promise<Db> {
  const url = databaseUrl(home, env);
  return url === null ? openSqlite(home.dir) : (await import('./open-shared.ts')).openShared(home, url);
}

export async function openSqlite(homeDir: string): Promise<Db> {
  const path = storePath(homeDir);
  let db: Db | undefined;
  try {
    // Only a new file is opened here: closing any descriptor of an open database would drop SQLite's locks on it.
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    db = new Kysely<Schema>({ dialect: sqliteDialect(path) });
    const { rows } = await sql`select 1 from sqlite_master where name = 'kysely_migration'`.execute(db);
    const ready =
      rows.length > 0 && (await isUpToDate(db, path, 'Upgrade drover, or set DROVER_HOME to another folder.'));
    await sql`pragma synchronous = full`.execute(db);
    if (!ready) await migrate(db);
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

async function migrate(db: Db): Promise<void> {
  // Changing the journal mode does not wait for other openers, as every other statement does.
  const switchToWal = (): Promise<unknown> =>
    sql`pragma journal_mode = wal`.execute(db).catch((error: unknown) => {
      if (messageOf(error).includes('locked')) return null;
      throw error;
    });
  if (!(await waitFor(switchToWal, 30_000, 10))) throw new Error('it is locked');
  // The migrator refuses a Kysely transaction. There is one connection, and closing it after a failure rolls back.
  await sql`begin immediate`.execute(db);
  await applyMigrations(db, true);
  await sql`commit`.execute(db);
}
