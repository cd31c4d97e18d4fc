import type { Context } from '../agents/context.ts';
import { record } from '../store/journal.ts';
import { loadConfig } from '../system/config.ts';
import { messageOf } from '../system/errors.ts';
import { readIfExists, stampOf } from '../system/files.ts';
import { configStamp, noteGoodConfig } from '../system/good-config.ts';
import { ENTRY, shimPath } from '../system/shim.ts';

/** Notices when drover itself, or its config file, changes under a running watchdog. */
export class InstallWatch {
  readonly #shim: string | null;
  readonly #entry = stampOf(ENTRY);
  /** Unknown at first, since the file may have changed after the process loaded it. */
  #config: string | null | undefined;

  constructor(private readonly ctx: Context) {
    this.#shim = readIfExists(shimPath(ctx.home));
  }

  /** Another install was used last, or this one was replaced. One that is merely gone has no successor yet. */
  isOutdated(): boolean {
    const [shim, entry] = [readIfExists(shimPath(this.ctx.home)), stampOf(ENTRY)];
    return (shim !== null && shim !== this.#shim) || (entry !== null && entry !== this.#entry);
  }

  /** Takes up a changed config. One that is wrong is reported once, and the last good one stays in force. */
  reloadConfig(): boolean {
    const stamp = configStamp();
    if (stamp === this.#config) return false;
    this.#config = stamp;
    const { db, home } = this.ctx;
    try {
      this.ctx.reconfigure(loadConfig());
      noteGoodConfig(home.dir, stamp, this.ctx.config);
    } catch (error) {
      const text = `${messageOf(error)}\nThe watchdog goes on with the config as it was.`;
      // The loop must not wait for a store that is locked.
      record(db, { host: home.host }, { event: 'bad-config', text }).catch(() => console.error(text));
    }
    return true;
  }
}
