import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, sql } from 'kysely';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists, writeWhole } from '../system/files.ts';
import { type Home, hostPath } from '../system/home.ts';
import { listAgents } from './agents.ts';
import { findLease } from './hosts.ts';
import { agentsRunning, lostAgents } from './lost.ts';
import { applyMigrations, isUpToDate } from './migrate.ts';
import { openSqlite, storePath } from './open-sqlite.ts';
import { postgresDialect } from './postgres.ts';
import { readServer } from './postgres-server.ts';
import type { Db, Schema } from './schema.ts';
import { databaseUrlPath, markShared } from './sharing.ts';

/** Opens the shared store. Once that has worked, the home goes on using it, and under that name. */
export async function openShared(home: Home, url: string): Promise<Db> {
  const known = readIfExists(databaseUrlPath(home))?.trim();
  const db = await openPostgres(url, home.host, known === url ? home : undefined);
  try {
    if (known === url && readIfExists(hostPath(home.dir))?.trim() === home.host) return db;
    if (!known) await checkNothingRunsLocally(home);
    await checkHostName(db, home, Boolean(known));
    rememberStore(home, url);
    return db;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

/** `joined` is a home that has used this store before, and whose agents it should therefore know. */
export async function openPostgres(url: string, host: string, joined?: Home): Promise<Db> {
  const server = readServer(url);
  const db = new Kysely<Schema>({ dialect: postgresDialect(server) });
  try {
    const { rows } = await sql`select 1 where to_regclass('kysely_migration') is not null`.execute(db);
    const running = joined && rows.length === 0 ? await agentsRunning(joined) : null;
    if (running?.size)
      throw lostAgents(server.address, 'has been emptied', running, 'Restore the database from a backup.');
    const ready = rows.length > 0 && (await isUpToDate(db, server.address, 'Upgrade drover on this host.'));
    if (!ready) await applyMigrations(db, false);
    markShared(db, host);
    return db;
  } catch (error) {
    await db.destroy();
    if (error instanceof DroverError) throw error;
    throw new DroverError(
      'failed',
      `cannot open the store ${server.address}: ${messageOf(error)}`,
      'drover needs a database of its own, which this user owns.',
    );
  }
}

export function rememberStore(home: Home, url: string): void {
  writeWhole(hostPath(home.dir), `${home.host}\n`);
  writeWhole(databaseUrlPath(home), `${url}\n`);
}

/** Tells this home from any other that gives the same name. */
export function holderOf(home: Home): string {
  const path = join(home.dir, 'holder');
  if (!existsSync(path)) writeWhole(path, randomUUID());
  return readIfExists(path) ?? '';
}

/** An agent that is running when its home changes stores would be left with nothing to look after it. */
export async function checkNothingRunsLocally(home: Home): Promise<void> {
  if (!existsSync(storePath(home.dir))) return;
  const local = await openSqlite(home);
  const running = await namesRunning(local).finally(() => local.destroy());
  if (running.length === 0) return;
  throw new DroverError(
    'refused',
    `this machine's own store has running agents, so it has not joined the shared one: ${running.join(', ')}.`,
    `Stop each, keeping its conversation: DROVER_DATABASE_URL= drover stop ${running[0]}`,
    'Then, to take them along: drover hosts copy-store',
  );
}

async function checkHostName(db: Db, home: Home, joined: boolean): Promise<void> {
  const lease = await findLease(db, home.host);
  if (lease?.live && lease.holder !== holderOf(home)) {
    throw new DroverError(
      'refused',
      `another machine is using the name "${home.host}" in this store.`,
      'Give this one a name of its own with DROVER_HOST.',
    );
  }
  const before = readIfExists(hostPath(home.dir))?.trim();
  if (!joined || !before || before === home.host || (await listAgents(db, { host: before })).length === 0) return;
  throw new DroverError(
    'refused',
    `this machine has agents under the name "${before}", so it cannot become "${home.host}".`,
    'Unset DROVER_HOST, or remove those agents first.',
  );
}

async function namesRunning(db: Db): Promise<string[]> {
  const agents = await listAgents(db);
  return agents.filter(({ wanted, pending }) => wanted === 'running' || pending).map(({ name }) => name);
}
