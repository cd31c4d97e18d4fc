import { sql } from 'kysely';
import type { Context } from '../agents/context.ts';
import { readHerd } from '../reports/herd.ts';
import { readStatus } from '../reports/status.ts';
import { herdTable } from '../reports/tables.ts';
import { terminalOf } from '../reports/terminal.ts';
import { listAgents } from '../store/agents.ts';
import { JSON_COLUMNS } from '../store/columns.ts';
import { agentsRunning, lostStore } from '../store/lost.ts';
import { storePath } from '../store/open-sqlite.ts';
import type { Db } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { shellLine } from '../system/shell.ts';

/** Says where the store is. Throws unless it is whole, knows each agent that runs, and can be read as `status` reads it. */
export async function checkStore(ctx: Context): Promise<string> {
  if (isShared(ctx.db)) {
    await showStatus(ctx);
    return `PostgreSQL, as host ${ctx.home.host}`;
  }
  const path = storePath(ctx.home.dir);
  const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(ctx.db);
  const verdict = rows[0]?.quick_check;
  if (verdict !== 'ok') throw new Error(`${path} is damaged: ${verdict}`);
  await checkJson(ctx.db, path);
  await checkStatus(ctx, path);
  // The machine is asked first, since an agent has its row before it has a process.
  const unknown = await agentsRunning(ctx.home);
  for (const { name } of await ctx.db.selectFrom('agents').select('name').execute()) unknown.delete(name);
  if (unknown.size > 0) throw lostStore(path, 'has lost rows', unknown);
  return path;
}

async function checkJson(db: Db, path: string): Promise<void> {
  for (const { name: table, columns } of await db.introspection.getTables()) {
    for (const { name } of columns.filter((column) => JSON_COLUMNS.has(column.name))) {
      const column = sql.ref(name);
      const wrong = sql`${column} is not null and (typeof(${column}) != 'text' or not json_valid(${column}))`;
      const key = sql.ref(columns.some((each) => each.name === 'name') ? 'name' : 'rowid');
      const query = sql<{ key: string | number }>`select ${key} as key from ${sql.table(table)} where ${wrong} limit 1`;
      const [row] = (await query.execute(db)).rows;
      if (row) throw unreadableRow(path, table, row.key, `its ${name} is not JSON`);
    }
  }
}

/** A value can be JSON and still be of no use. The row is named if it is an agent's. */
async function checkStatus(ctx: Context, path: string): Promise<void> {
  try {
    await showStatus(ctx);
  } catch (failure) {
    for (const { name } of await listAgents(ctx.db)) {
      await showStatus(ctx, name).catch((error: unknown) => {
        throw unreadableRow(path, 'agents', name, messageOf(error));
      });
    }
    throw new Error(`${path} is damaged, and drover status cannot read it: ${messageOf(failure)}`);
  }
}

async function showStatus(ctx: Context, name?: string): Promise<void> {
  await readStatus(ctx, name);
  herdTable(await readHerd(ctx, name), terminalOf({}), Date.now());
}

/** `key` is the row's name, or its number in a table without names. */
function unreadableRow(path: string, table: string, key: string | number, why: string): DroverError {
  const where = typeof key === 'number' ? `rowid = ${key}` : `name = '${key.replaceAll("'", "''")}'`;
  return new DroverError(
    'failed',
    `${path} has a row that cannot be read, in ${table} where ${where}: ${why}`,
    `Copy ${path}* for safety.`,
    `Then correct that row, or remove it: ${shellLine(['sqlite3', path, `delete from ${table} where ${where}`])}`,
  );
}
