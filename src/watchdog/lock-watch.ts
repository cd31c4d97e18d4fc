import { rmSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { describeLock, UNLOCK } from '../store/lock-holder.ts';
import { storePath } from '../store/open-sqlite.ts';
import { lockWaitMs } from '../store/sqlite-driver.ts';
import { orNull } from '../system/errors.ts';
import { writeWhole } from '../system/files.ts';
import { lockNotePath } from '../system/lock-note.ts';
import { alertDirectly } from './duties/notify/channels.ts';
import { SILENCE_MS } from './heartbeat.ts';

/** No write of drover's own takes so long. */
const LOCKED_MS = 5000;
const NOTE_EVERY_MS = 1000;

/** Notices when another process keeps the SQLite store locked, and says so by ways that need no store. */
export class LockWatch {
  #notedAt = 0;
  #told = false;

  constructor(private readonly ctx: Context) {}

  /** When the watchdog's writes began to wait, if they have for too long. Call it at each pass. */
  check(now: number): number | null {
    const waited = lockWaitMs();
    if (waited < LOCKED_MS) return null;
    if (Math.abs(now - this.#notedAt) >= NOTE_EVERY_MS) {
      this.#notedAt = now;
      this.#tell(waited);
    }
    return Math.round(now - waited);
  }

  /** Call it once a heartbeat has been stored again. */
  clear(): void {
    this.#told = false;
    rmSync(lockNotePath(this.ctx.home), { force: true });
  }

  #tell(waited: number): void {
    const { home, config } = this.ctx;
    const text = `The watchdog cannot act, since ${describeLock(storePath(home.dir))}. ${UNLOCK}`;
    // The disk may be full as well.
    orNull(() => writeWhole(lockNotePath(home), text));
    if (this.#told || waited < Math.min(config.timings.tick, SILENCE_MS)) return;
    this.#told = true;
    void alertDirectly(this.ctx, 'store-locked', text);
  }
}
