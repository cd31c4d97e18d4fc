import { join } from 'node:path';
import { readIfExists } from '../system/files.ts';
import type { Home } from '../system/home.ts';
import { selfContained } from './postgres-url.ts';
import type { Db } from './schema.ts';

const hosts = new WeakMap<Db, string>();
const homes = new WeakMap<Db, Home>();
const stores = new WeakMap<Db, Db>();

/** A home remembers its shared store, since hooks, MCP servers and services do not get a person's variables. */
export function databaseUrlPath(home: Pick<Home, 'dir'>): string {
  return join(home.dir, 'database-url');
}

/** Null for a home that keeps its own SQLite store. It holds a password, so it is never shown or stored. */
export function databaseUrl(home: Pick<Home, 'dir'>, env: NodeJS.ProcessEnv = process.env): string | null {
  if (env.DROVER_DATABASE_URL) return selfContained(env.DROVER_DATABASE_URL, env);
  return readIfExists(databaseUrlPath(home))?.trim() || null;
}

export function markShared(db: Db, host: string): void {
  hosts.set(db, host);
}

export function markHome(db: Db, home: Home): Db {
  homes.set(db, home);
  return db;
}

/** The home that opened this store. */
export function homeOf(db: Db): Home {
  const home = homes.get(db);
  if (!home) throw new Error('this store was not opened by openStore');
  return home;
}

/** The store that `db` is, or is a transaction on. */
export function storeOf(db: Db): Db {
  return stores.get(db) ?? db;
}

/** Gives back `tx`, which from now on answers these questions as its store does. */
export function inheritSharing(store: Db, tx: Db): Db {
  stores.set(tx, store);
  const host = hosts.get(store);
  if (host !== undefined) markShared(tx, host);
  const home = homes.get(store);
  return home ? markHome(tx, home) : tx;
}

/** Whether several hosts may be using this store. */
export function isShared(db: Db): boolean {
  return hosts.has(db);
}

/** Whether an agent or a team is in another host's care. */
export function isElsewhere(db: Db, { host }: { host: string }): boolean {
  return (hosts.get(db) ?? host) !== host;
}
