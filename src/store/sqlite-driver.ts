import { setTimeout as sleep } from 'node:timers/promises';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import {
  CompiledQuery,
  type DatabaseConnection,
  type QueryResult,
  type SqliteDatabase,
  SqliteDriver,
  type TransactionSettings,
} from 'kysely';
import { deferSuspension } from '../system/suspension.ts';

/** SQLite's own wait for the write lock halts the whole process, so it is only the first part of the wait. */
export const LOCK_WAIT_MS = { halting: 1000, retry: 50, whole: 30_000 };
const TAKES_NO_WRITE_LOCK = /^(select |pragma |(begin|commit|rollback)$)/;

export function isLocked(error: unknown): boolean {
  return String(error).includes('database is locked');
}

/** How drover takes, waits for and holds SQLite's one write lock. */
export class WriteLockDriver extends SqliteDriver {
  readonly #sqlite: DatabaseSyncInstance;
  #connection: DatabaseConnection | undefined;
  #waiting = 0;
  /** Set while this process may have the write lock. Suspended with it, it would hold up every other. */
  #allowSuspension: (() => void) | undefined;

  constructor(sqlite: DatabaseSyncInstance, database: SqliteDatabase) {
    super({ database });
    this.#sqlite = sqlite;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const plain = await super.acquireConnection();
    this.#connection ??= {
      streamQuery: plain.streamQuery.bind(plain),
      executeQuery: <R>(query: CompiledQuery) =>
        this.#execute<R>(plain, query).catch((error: unknown) => {
          if (!isLocked(error) || this.#sqlite.isTransaction) throw error;
          return this.#executeWhenFree<R>(plain, query);
        }),
    };
    return this.#connection;
  }

  async #execute<R>(plain: DatabaseConnection, query: CompiledQuery): Promise<QueryResult<R>> {
    if (!TAKES_NO_WRITE_LOCK.test(query.sql)) this.#allowSuspension ??= deferSuspension();
    try {
      return await plain.executeQuery<R>(query);
    } finally {
      this.#noteIfUnlocked();
    }
  }

  #noteIfUnlocked(): void {
    if (this.#sqlite.isOpen && this.#sqlite.isTransaction) return;
    this.#allowSuspension?.();
    this.#allowSuspension = undefined;
  }

  /** Waits for the write lock while the rest of the process goes on, and leaves it the connection to read with. */
  async #executeWhenFree<R>(plain: DatabaseConnection, query: CompiledQuery): Promise<QueryResult<R>> {
    const deadline = performance.now() + LOCK_WAIT_MS.whole;
    if (this.#waiting++ === 0) this.#sqlite.exec('pragma busy_timeout = 0');
    try {
      for (;;) {
        await super.releaseConnection();
        await sleep(LOCK_WAIT_MS.retry);
        await super.acquireConnection();
        try {
          return await this.#execute<R>(plain, query);
        } catch (error) {
          if (!isLocked(error) || performance.now() > deadline) throw error;
        }
      }
    } finally {
      if (--this.#waiting === 0 && this.#sqlite.isOpen)
        this.#sqlite.exec(`pragma busy_timeout = ${LOCK_WAIT_MS.halting}`);
    }
  }

  override async destroy(): Promise<void> {
    await super.destroy();
    this.#noteIfUnlocked();
  }

  // A transaction that reads and then writes fails at once if another wrote in between. Locking first makes it wait.
  override async beginTransaction(connection: DatabaseConnection, settings?: TransactionSettings): Promise<void> {
    await connection.executeQuery(
      CompiledQuery.raw(settings?.accessMode === 'read only' ? 'begin' : 'begin immediate'),
    );
  }

  // After some errors, such as a full disk, SQLite has rolled back already, and saying so would hide the error.
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    await super.rollbackTransaction(connection).catch((error: unknown) => {
      if (!String(error).includes('no transaction is active')) throw error;
    });
  }
}
