import type { Context } from '../agents/context.ts';
import { getHost, updateHost } from '../store/hosts.ts';
import { record } from '../store/journal.ts';
import type { Db, Host } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { formatDuration } from '../system/duration.ts';
import { DroverError } from '../system/errors.ts';
import { isAlive, thisProcess } from '../system/processes.ts';
import { HEARTBEAT_MS } from './heartbeat.ts';

/** Makes this process the host's one watchdog, and returns the host as it was. A dead holder holds nothing. */
export function takeLock({ db, home }: Context): Promise<Host> {
  return atomically(db, async (tx) => {
    const host = await getHost(tx, home.host);
    if (host.mode === 'stopped')
      throw new DroverError('refused', 'the watchdog has been stopped.', 'Start it: drover watchdog start');
    if (isAlive(host.watchdog))
      throw new DroverError('refused', `a watchdog is running already (pid ${host.watchdog?.pid}).`);
    const now = Date.now();
    await updateHost(tx, host.name, { watchdog: thisProcess(), heartbeatAt: now });
    const text = host.watchdog
      ? `pid ${process.pid}, in place of ${host.watchdog.pid}, which died`
      : `pid ${process.pid}`;
    await record(tx, { host: host.name }, { event: 'watchdog-start', text });
    if (host.heartbeatAt !== null && now - host.heartbeatAt > 2 * HEARTBEAT_MS)
      await recordGap(tx, host.name, host.heartbeatAt, now);
    return host;
  });
}

/** With `unwatched`, work is being left behind, and the next watchdog reports the time in between as a gap. */
export async function releaseLock(db: Db, host: string, why: string, unwatched: boolean): Promise<void> {
  await atomically(db, async (tx) => {
    await updateHost(tx, host, { watchdog: null, heartbeatAt: unwatched ? Date.now() : null });
    await record(tx, { host }, { event: 'watchdog-stop', text: why });
  });
}

export function recordGap(db: Db, host: string, from: number, to: number): Promise<void> {
  const text = `nothing was watching for ${formatDuration(to - from)}`;
  return record(db, { host }, { event: 'gap', text, detail: { from, to } });
}
