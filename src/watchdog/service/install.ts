import { existsSync, rmSync } from 'node:fs';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { getHost } from '../../store/hosts.ts';
import { waitFor } from '../../system/clock.ts';
import { watchdogLogPath } from '../../system/daemon.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { lingers } from '../../system/logout.ts';
import { processTable } from '../../system/process-table.ts';
import { isAlive } from '../../system/processes.ts';
import { installShim } from '../../system/shim.ts';
import type { Service } from './definition.ts';
import { replaceService, tellManager } from './manager.ts';
import { saveProxy } from './proxy.ts';

const START_MS = 30_000;

/** Returns, with any warnings, once the service's watchdog is the one that runs. A refusal leaves the old file. */
export async function installService(ctx: Context, service: Service): Promise<string[]> {
  if ((await getHost(ctx.db, ctx.home.host)).mode === 'stopped')
    throw new DroverError('refused', 'the watchdog has been stopped.', 'Start it first: drover watchdog start');
  installShim(ctx.home);
  saveProxy(ctx.home);
  try {
    await replaceService(service);
  } catch (error) {
    // The service that was there may have been stopped for good.
    await wakeWatchdog(ctx);
    throw new DroverError(
      'failed',
      `the service was not installed: ${messageOf(error)}`,
      'The watchdog still starts on demand. After a reboot, run: drover restore --all',
    );
  }
  if (!(await waitFor(() => isServing(ctx), START_MS))) {
    const log = watchdogLogPath(ctx.home);
    throw new DroverError('failed', `${service.name} is installed, but its watchdog did not start.`, `See why: ${log}`);
  }
  if (service.manager === 'launchd' || lingers()) return [];
  return ['it runs only while you are logged in. To run it from boot: loginctl enable-linger'];
}

/** False when there was none. A watchdog that starts on demand takes over. */
export async function uninstallService(ctx: Context, service: Service): Promise<boolean> {
  if (!existsSync(service.path)) return false;
  await tellManager(service.disable).catch(async (error: unknown) => {
    if (await isServing(ctx)) throw error;
  });
  rmSync(service.path);
  await waitFor(async () => !(await isServing(ctx)), START_MS);
  await wakeWatchdog(ctx);
  return true;
}

async function isServing(ctx: Context): Promise<boolean> {
  const { watchdog } = await getHost(ctx.db, ctx.home.host);
  return watchdog !== null && isAlive(watchdog) && processTable.argv(watchdog.pid).includes('--service');
}
