import { existsSync } from 'node:fs';
import { type Kysely, sql, type TableMetadata } from 'kysely';
import { DroverError } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { isAlive } from '../system/processes.ts';
import { shellQuote } from '../system/shell.ts';
import { checkNothingRunsLocally, openPostgres, rememberStore } from './open-shared.ts';
import { openSqlite, storePath } from './open-sqlite.ts';
import type { Db } from './schema.ts';
import { atomically } from './transaction.ts';

type AnyStore = Kysely<Record<string, Record<string, unknown>>>;

/** Keeps one insert below PostgreSQL's limit on parameters. */
const BATCH = 200;

/** These are for the processes that are running now, which a copy has no part in. */
const LEFT_BEHIND = ['changes', 'hosts', 'leases', 'requests'];

/**
 * Copies the home's SQLite store, whole or not at all, into a PostgreSQL one that holds nothing yet, and makes that the
 * home's store. The SQLite file stays as it was. Returns how many rows each table had.
 */
export async function copyStore(home: Home, url: string): Promise<Record<string, number>> {
  if (!existsSync(storePath(home.dir)))
    throw new DroverError('usage', `there is no store ${storePath(home.dir)} to copy.`);
  await checkNothingRunsLocally(home);
  const shared = await openPostgres(url, home.host);
  try {
    const local = await openSqlite(home);
    const copying = atomically(local, async (from) => {
      await checkWatchdogIsGone(from);
      const counts = await atomically(shared, (to) => copyTables(from as never, to as never, home.host));
      rememberStore(home, url);
      return counts;
    });
    return await copying.finally(() => local.destroy());
  } finally {
    await shared.destroy();
  }
}

async function checkWatchdogIsGone(db: Db): Promise<void> {
  const hosts = await db.selectFrom('hosts').select(['name', 'watchdog']).execute();
  const watched = hosts.find(({ watchdog }) => isAlive(watchdog));
  if (!watched) return;
  // The name that this machine is about to take is set already, and that watchdog runs under the old one.
  throw new DroverError(
    'refused',
    "a watchdog is still writing to this machine's store.",
    `Stop it, then run this again: DROVER_DATABASE_URL= DROVER_HOST=${shellQuote(watched.name)} drover watchdog stop`,
  );
}

async function copyTables(from: AnyStore, to: AnyStore, host: string): Promise<Record<string, number>> {
  // They come in order of name, which puts the journal before the notifications that refer to it.
  const tables = (await from.introspection.getTables()).filter(({ name }) => !LEFT_BEHIND.includes(name));
  for (const { name } of tables) {
    if (!(await to.selectFrom(name).selectAll().limit(1).executeTakeFirst())) continue;
    throw new DroverError(
      'refused',
      `the shared store is in use already (its table "${name}" has rows), so nothing was copied.`,
      'Copy into a new database, before any host starts a watchdog on it.',
    );
  }
  const counts: Record<string, number> = {};
  for (const table of tables) counts[table.name] = await copyTable(from, to, table, host);
  return counts;
}

async function copyTable(from: AnyStore, to: AnyStore, table: TableMetadata, host: string): Promise<number> {
  let copied = 0;
  for (let last = 0; ; ) {
    const page = from.selectFrom(table.name).selectAll().select('rowid as _row').where('rowid', '>', last);
    const rows = await page.orderBy('rowid').limit(BATCH).execute();
    if (rows.length === 0) break;
    // The machine may take a new name as it joins.
    const renamed = rows.map(({ _row, ...row }) => ('host' in row ? { ...row, host } : row));
    await to.insertInto(table.name).values(renamed).execute();
    last = Number(rows.at(-1)?._row);
    copied += rows.length;
  }
  // A number is never used twice, even one whose row has been pruned.
  const counter = table.columns.find(({ isAutoIncrementing }) => isAutoIncrementing);
  const used = await from.selectFrom('sqlite_sequence').select('seq').where('name', '=', table.name).executeTakeFirst();
  if (counter && used)
    await sql`select setval(pg_get_serial_sequence(${table.name}, ${counter.name}), ${used.seq})`.execute(to);
  return copied;
}
