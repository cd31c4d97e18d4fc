import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { findLease, getHost, updateHost } from '../store/hosts.ts';
import { isShared } from '../store/sharing.ts';
import { waitFor } from '../system/clock.ts';
import { touchWakeFile, watchdogLogPath } from '../system/daemon.ts';
import { DroverError } from '../system/errors.ts';
import { readLockNote } from '../system/lock-note.ts';
import type { ProcessId } from '../system/process-table.ts';
import { endProcesses, isAlive } from '../system/processes.ts';
import { isHeartbeatOld } from './heartbeat.ts';

const START_MS = 30_000;
const STOP_MS = 5000;

/**
 * Returns once a watchdog is running in that mode, and any other hosts can reach it. One whose heartbeat has stopped is
 * replaced.
 */
export async function startWatchdog(ctx: Context, mode: 'on' | 'observe-only'): Promise<void> {
  const host = await getHost(ctx.db, ctx.home.host);
  // Judged before the write, which may wait for the very lock that the heartbeat does.
  const isSilent = isHeartbeatOld(host) && readLockNote(ctx.home) === null;
  await updateHost(ctx.db, host.name, { mode });
  if (isSilent) await endWatchdog(host.watchdog);
  // A lease that an earlier watchdog left is about to run out, and does not count.
  const left = isShared(ctx.db) && !isAlive(host.watchdog) ? await findLease(ctx.db, host.name) : null;
  await wakeWatchdog(ctx);
  const hasJoined = async (): Promise<boolean> => {
    if (!isShared(ctx.db)) return true;
    const lease = await findLease(ctx.db, host.name);
    return lease?.live === true && lease.renewedAt !== left?.renewedAt;
  };
  const isUp = async (): Promise<boolean> => isAlive((await getHost(ctx.db, host.name)).watchdog) && hasJoined();
  if (await waitFor(isUp, START_MS, 20)) return;
  throw new DroverError('failed', 'the watchdog did not start.', `See why: ${watchdogLogPath(ctx.home)}`);
}

/** Returns once no watchdog is running. None starts again until `startWatchdog`. */
export async function stopWatchdog(ctx: Context): Promise<void> {
  await updateHost(ctx.db, ctx.home.host, { mode: 'stopped' });
  const { watchdog } = await getHost(ctx.db, ctx.home.host);
  touchWakeFile(ctx.home);
  if (!(await waitFor(() => !isAlive(watchdog), STOP_MS, 20))) await endWatchdog(watchdog);
}

export async function endWatchdog(watchdog: ProcessId | null): Promise<void> {
  await endProcesses(() => (watchdog && isAlive(watchdog) ? [watchdog] : []), STOP_MS);
}
