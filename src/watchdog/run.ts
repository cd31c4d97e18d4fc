import { existsSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { getHost } from '../store/hosts.ts';
import type { Host } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { listTeams } from '../store/teams.ts';
import { writeFolder } from '../swarm/team/folder.ts';
import { DroverError } from '../system/errors.ts';
import { processTable } from '../system/process-table.ts';
import { endProcesses, family, isAlive, thisProcess } from '../system/processes.ts';
import { signal } from '../system/run.ts';
import { installShim } from '../system/shim.ts';
import { takeLock } from './lock.ts';
import { Loop } from './loop.ts';
import { whenStoreIsLost } from './lost-store.ts';
import type { PeriodicDuty } from './world.ts';

const TAKE_OVER_MS = 5000;

/** Runs the watchdog in this process, and returns the status to exit with at once. */
export async function runWatchdog(ctx: Context, service: boolean, extraDuties: PeriodicDuty[]): Promise<number> {
  const before = service ? await takeOver(ctx) : await takeLock(ctx);
  if (!before) return 0;
  installShim(ctx.home);
  const lost = isShared(ctx.db) ? [] : [whenStoreIsLost(ctx)];
  const status = await Promise.race([new Loop(ctx, before, service, extraDuties).run(), ...lost]);
  if (status === 0) await signOff(ctx).catch(() => {});
  // Nothing would read the result of a verify run. Its job gets no turn to take this for a failure.
  for (const { pid } of family(thisProcess(), processTable.all()).slice(1)) signal(pid, 'SIGTERM');
  return status;
}

/** A `watchdog.pid` that is left in a team's folder would one day name another process. */
async function signOff(ctx: Context): Promise<void> {
  if (!existsSync(ctx.home.dir)) return;
  for (const { name, status } of await listTeams(ctx.db)) if (status === 'running') await writeFolder(ctx, name);
}

/** The service replaces a watchdog that a command started, since only the service restores agents. Null if stopped. */
async function takeOver(ctx: Context): Promise<Host | null> {
  for (;;) {
    const { mode, watchdog } = await getHost(ctx.db, ctx.home.host);
    if (mode === 'stopped') return null;
    await endProcesses(() => (watchdog && isAlive(watchdog) ? [watchdog] : []), TAKE_OVER_MS);
    try {
      return await takeLock(ctx);
    } catch (error) {
      if (!(error instanceof DroverError && error.kind === 'refused')) throw error;
    }
  }
}
