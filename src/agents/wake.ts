import { getHost } from '../store/hosts.ts';
import { startDaemon, touchWakeFile } from '../system/daemon.ts';
import { isAlive } from '../system/processes.ts';
import { installShim } from '../system/shim.ts';
import type { Context } from './context.ts';

/**
 * Call after a write that the watchdog should act on. It starts one unless a person has stopped it. A watchdog gives
 * up its lock in the transaction that finds nothing to watch, so it either sees the write or is replaced here.
 */
export async function wakeWatchdog(ctx: Pick<Context, 'db' | 'home'>): Promise<void> {
  const host = await getHost(ctx.db, ctx.home.host);
  if (host.mode === 'stopped') return;
  if (!isAlive(host.watchdog)) return startDaemon(ctx.home);
  // A watchdog that finds the shim pointing at another install hands over to it.
  installShim(ctx.home);
  touchWakeFile(ctx.home);
}

export async function isWatchdogRunning(ctx: Context): Promise<boolean> {
  return isAlive((await getHost(ctx.db, ctx.home.host)).watchdog);
}
