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
import { Outage } from '../system/errors.ts';
import { deferSuspension } from '../system/suspension.ts';
import { continueLockHolder, describeLock, UNLOCK } from './lock-holder.ts';

/** SQLite's own wait for the write lock halts the whole process, so it is only the first part of the wait. */
export const LOCK_WAIT_MS = { halting: 25, retry: 25, holder: 1000 };
const TAKES_NO_WRITE_LOCK = /^(select |pragma |(begin|commit|rollback)$)/;

/** This process's writes that are waiting for the lock, oldest first. */
const waits = new Set<{ since: number }>();
let patienceMs = 30_000;

/** From now on, this process's writes wait for the lock however long that takes. */
export function outwaitLocks(): void {
  patienceMs = Number.POSITIVE_INFINITY;
}

/** How long this process has been kept from writing. */
export function lockWaitMs(): number {
  const [oldest] = waits;
  return oldest ? performance.now() - oldest.since : 0;
}

export function isLocked(error: unknown): boolean {
  return String(error).includes('database is locked');
}

/** How drover takes, waits for and holds SQLite's one write lock. */
export class WriteLockDriver extends SqliteDriver {
  readonly #path: string;
  readonly #sqlite: DatabaseSyncInstance;
  #connection: DatabaseConnection | undefined;
  #waiting = 0;
  /** Settles once the last write that is waiting has had its turn. */
  #line = Promise.resolve();
  /** When it last looked at who has the lock. */
  #lookedAt = 0;
  /** Set while this process may have the write lock. Suspended with it, it would hold up every other. */
  #allowSuspension: (() => void) | undefined;

  constructor(path: string, sqlite: DatabaseSyncInstance, database: SqliteDatabase) {
    super({ database });
    this.#path = path;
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

  /**
   * Waits for the write lock while the rest of the process goes on, and leaves it the connection to read with. Writes
   * wait in line and only the first keeps trying, so a long wait costs the same however many there are.
   */
  async #executeWhenFree<R>(plain: DatabaseConnection, query: CompiledQuery): Promise<QueryResult<R>> {
    const wait = { since: performance.now() };
    waits.add(wait);
    if (this.#waiting++ === 0) this.#sqlite.exec('pragma busy_timeout = 0');
    const ahead = this.#line;
    let leave = (): void => {};
    this.#line = new Promise((resolve) => {
      leave = resolve;
    });
    try {
      for (let turn = ahead; ; turn = this.#pause(wait.since)) {
        await super.releaseConnection();
        await turn;
        await super.acquireConnection();
        try {
          return await this.#execute<R>(plain, query);
        } catch (error) {
          if (!isLocked(error)) throw error;
          if (performance.now() - wait.since > patienceMs) throw new Outage(`${describeLock(this.#path)}.`, UNLOCK);
        }
      }
    } finally {
      leave();
      waits.delete(wait);
      if (--this.#waiting === 0 && this.#sqlite.isOpen)
        this.#sqlite.exec(`pragma busy_timeout = ${LOCK_WAIT_MS.halting}`);
    }
  }

  #pause(since: number): Promise<void> {
    if (performance.now() - Math.max(since, this.#lookedAt) >= LOCK_WAIT_MS.holder) {
      this.#lookedAt = performance.now();
      continueLockHolder(this.#path);
    }
    return sleep(LOCK_WAIT_MS.retry);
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
