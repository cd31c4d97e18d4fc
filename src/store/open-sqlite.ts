import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, sql } from 'kysely';
import { DroverError, messageOf } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { applyMigrations, isUpToDate } from './migrate.ts';
import type { Db, Schema } from './schema.ts';
import { sqliteDialect } from './sqlite.ts';

const EMPTIED = 'has been emptied';

export function storePath(homeDir: string): string {
  return join(homeDir, 'drover.db');
}

/** Why the file holds no store, to complete "the store …"; null if it may hold one. */
export function describeLoss(path: string): string | null {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  // SQLite takes a file of one byte for an empty one too.
  return size === undefined ? 'has been deleted' : size <= 1 ? EMPTIED : null;
}

export async function openSqlite(home: Home): Promise<Db> {
  const path = storePath(home.dir);
  let db: Db | undefined;
  try {
    // Before SQLite sees the file, since it deletes the log that it finds beside an empty one.
    await refuseIfLost(home, () => describeLoss(path));
    // Only a new file is opened here: closing any descriptor of an open database would drop SQLite's locks on it.
    if (!existsSync(path)) closeSync(openSync(path, 'a', 0o600));
    const opened = new Kysely<Schema>({ dialect: sqliteDialect(path) });
    db = opened;
    const used = await hasTables(db);
    if (!used) await refuseIfLost(home, async () => ((await hasTables(opened)) ? null : EMPTIED));
    const ready = used && (await isUpToDate(db, path, 'Upgrade drover, or set DROVER_HOME to another folder.'));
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

async function hasTables(db: Db): Promise<boolean> {
  return (await sql`select 1 from sqlite_master where name = 'kysely_migration'`.execute(db)).rows.length > 0;
}

/** A store that is not there is new only if no agent runs. `findLoss` says what is wrong with it, if anything. */
async function refuseIfLost(home: Home, findLoss: () => Promise<string | null> | string | null): Promise<void> {
  if ((await findLoss()) === null) return;
  const { agentsRunning, lostStore } = await import('./lost.ts');
  const running = await agentsRunning(home);
  // Another command may have made the store and launched an agent meanwhile.
  const loss = running.size > 0 && (await findLoss());
  if (loss) throw lostStore(storePath(home.dir), loss, running);
}

async function migrate(db: Db): Promise<void> {
  await sql`pragma journal_mode = wal`.execute(db);
  // The migrator refuses a Kysely transaction. There is one connection, and closing it after a failure rolls back.
  await sql`begin immediate`.execute(db);
  await applyMigrations(db, true);
  await sql`commit`.execute(db);
}
