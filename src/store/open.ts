import type { Home } from '../system/home.ts';
import { openSqlite } from './open-sqlite.ts';
import type { Db } from './schema.ts';
import { databaseUrl, markHome } from './sharing.ts';

/** Opens the home's store and brings it up to date. Any number of processes may do so at once. */
export async function openStore(home: Home, env: NodeJS.ProcessEnv = process.env): Promise<Db> {
  const url = databaseUrl(home, env);
  const db = url === null ? openSqlite(home) : (await import('./open-shared.ts')).openShared(home, url);
  return markHome(await db, home);
}
