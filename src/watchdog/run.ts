import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../agents/context.ts';
import { getHost } from '../store/hosts.ts';
import { agentsRunning, lostStore, rescueStore } from '../store/lost.ts';
import { describeLoss, storePath } from '../store/open-sqlite.ts';
import type { Host } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { outwaitLocks } from '../store/sqlite-driver.ts';
import { listTeams } from '../store/teams.ts';
import { writeFolder } from '../swarm/team/folder.ts';
import { DroverError, describeError, EXIT, messageOf } from '../system/errors.ts';
import { processTable } from '../system/process-table.ts';
import { family, thisProcess } from '../system/processes.ts';
import { signal } from '../system/run.ts';
import { installShim } from '../system/shim.ts';
import { endWatchdog } from './control.ts';
import { alertDirectly } from './duties/notify/channels.ts';
import { takeLock } from './lock.ts';
import { Loop } from './loop.ts';
import { savedProxy } from './service/proxy.ts';
import type { PeriodicDuty } from './world.ts';

const STORE_LOOK_MS = 1000;

/** Runs the watchdog in this process, and returns the status to exit with at once. */
export async function runWatchdog(ctx: Context, service: boolean, extraDuties: PeriodicDuty[]): Promise<number> {
  if (service) Object.assign(process.env, savedProxy(ctx.home));
  const before = service ? await takeOver(ctx) : await takeLock(ctx);
  if (!before) return 0;
  // A write that gave up would count as a failure of its step, and be tried again only after a rest.
  outwaitLocks();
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
    await endWatchdog(watchdog);
    try {
      return await takeLock(ctx);
    } catch (error) {
      if (!(error instanceof DroverError && error.kind === 'refused')) throw error;
    }
  }
}

/**
 * Waits until the store's file is deleted or emptied, saves what it can, tells the owner, and returns the status to exit
 * with. The watchdog must not go on with a store that no command can see: it would revive what a person ends.
 */
async function whenStoreIsLost(ctx: Context): Promise<number> {
  const path = storePath(ctx.home.dir);
  let loss = describeLoss(path);
  for (; loss === null; loss = describeLoss(path)) await sleep(STORE_LOOK_MS);
  await rescueStore(ctx.db, path).catch((error: unknown) => console.error(`no copy was saved: ${messageOf(error)}`));
  const running = await agentsRunning(ctx.home);
  if (running.size === 0) return EXIT.refused;
  await alertDirectly(ctx, 'store-lost', describeError(lostStore(path, loss, running)));
  return EXIT.refused;
}
