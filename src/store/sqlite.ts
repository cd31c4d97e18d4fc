import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { type Dialect, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import { decodeRow, encodeValue } from './columns.ts';
import { isLocked, LOCK_WAIT_MS, WriteLockDriver } from './sqlite-driver.ts';

const KEPT_STATEMENTS = 300;

/** Kysely's SQLite dialect over the `node:sqlite` interface. */
export function sqliteDialect(path: string): Dialect {
  const sqlite = new DatabaseSync(path, { timeout: LOCK_WAIT_MS.halting });
  // A statement holds memory that the garbage collector cannot see, so a long-lived process must use its own again.
  const statements = new Map<string, SqliteStatement>();
  const prepare = (sql: string): SqliteStatement => {
    const statement = sqlite.prepare(sql);
    const all = (values: readonly unknown[]): unknown[] =>
      statement.all(...values.map(encodeValue)).map((row) => decodeRow(row as Record<string, unknown>));
    return {
      reader: statement.columns().length > 0,
      all,
      run: (values) => statement.run(...values.map(encodeValue)),
      iterate: (values) => all(values).values(),
    };
  };
  const database: SqliteDatabase = {
    close: () => sqlite.close(),
    prepare(sql): SqliteStatement {
      const statement = statements.get(sql) ?? prepare(sql);
      if (statements.size >= KEPT_STATEMENTS) statements.clear();
      statements.set(sql, statement);
      return statement;
    },
  };
  return Object.assign(new SqliteDialect({ database }), {
    createDriver: () => new WriteLockDriver(path, sqlite, database),
  });
}

/**
 * Takes SQLite's write lock on a file of its own, for work that is too long for a transaction on the store. The system
 * frees it when its holder dies. Returns what gives it back; null while another has it.
 */
export function tryLock(path: string): (() => void) | null {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = new DatabaseSync(path);
  try {
    file.exec('begin immediate');
    return () => file.close();
  } catch (error) {
    file.close();
    if (isLocked(error)) return null;
    throw error;
  }
}
