import type { Context } from '../../../agents/context.ts';
import { record } from '../../../store/journal.ts';
import type { Endpoint } from '../../../system/config.ts';
import { messageOf } from '../../../system/errors.ts';
import { httpRequest } from '../../../system/http.ts';

export async function ping({ url, headers }: Endpoint, timeoutMs: number): Promise<null> {
  await httpRequest(url, { method: 'GET', headers, timeoutMs });
  return null;
}

/** Tells an outside service that the watchdog is running, so that the service can say when it is not. */
export class Heartbeat {
  readonly #ctx: Context;
  #dueAt = 0;
  #failing = false;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Pings if that is due. An outage is journaled once. */
  async beat(): Promise<void> {
    const { db, home, config } = this.#ctx;
    const { heartbeat, heartbeatEvery, timeout } = config.notify;
    if (!heartbeat || performance.now() < this.#dueAt) return;
    this.#dueAt = performance.now() + heartbeatEvery;
    const cause = await ping(heartbeat, timeout).catch(messageOf);
    const news = cause !== null && !this.#failing;
    this.#failing = cause !== null;
    if (news)
      await record(
        db,
        { host: home.host },
        { event: 'heartbeat-failed', text: `the heartbeat was not sent: ${cause}` },
      );
  }
}
