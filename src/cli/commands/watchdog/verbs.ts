import type { Command } from 'commander';
import { type Context, openContext } from '../../../agents/context.ts';
import { type WatchdogStatus, watchdogStatus } from '../../../reports/status.ts';
import { waitFor } from '../../../system/clock.ts';
import { isOnFullDisk } from '../../../system/disk.ts';
import { neutralEnv } from '../../../system/environment.ts';
import { Outage } from '../../../system/errors.ts';
import { homeDir } from '../../../system/home.ts';
import { startWatchdog, stopWatchdog } from '../../../watchdog/control.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';

export function defineVerbs(command: Command): void {
  example(command, 'drover watchdog status', 'drover watchdog --check --cell lab --no-respawn');

  example(command.command('start'), 'drover watchdog start --observe-only')
    .description('Start it, or end a stop')
    .option('--observe-only', 'only journal what it would have done')
    .addOption(jsonOption())
    .action((options: JsonOption & { observeOnly?: boolean }) =>
      withContext(async (ctx) => {
        await startWatchdog(ctx, options.observeOnly ? 'observe-only' : 'on');
        show(options, await watchdogStatus(ctx));
      }),
    );

  example(command.command('stop'), 'drover watchdog stop')
    .description('Stop it until the next start; agents go on running')
    .addOption(jsonOption())
    .action((options: JsonOption) =>
      withContext(async (ctx) => {
        await stopWatchdog(ctx);
        show(options, await watchdogStatus(ctx));
      }),
    );

  example(command.command('status'), 'drover watchdog status --json')
    .description('Say whether it is running')
    .addOption(jsonOption())
    .action(async (options: JsonOption) => show(options, await withContext(watchdogStatus)));

  example(command.command('run'), 'drover watchdog run')
    .description('Run it in the foreground')
    .option('--service', 'as the installed service: restore agents after a reboot, and stay when idle')
    .action(async (options: { service?: boolean }) => {
      const { runWatchdog } = await import('../../../watchdog/run.ts');
      const { inboxDuty } = await import('../../../compat/ainb/inboxes.ts');
      // Its log may be on a disk that is full.
      process.stderr.on('error', () => {});
      try {
        const ctx = await openWhenReachable();
        process.exit(await runWatchdog(ctx, options.service ?? false, [inboxDuty(ctx)]));
      } catch (error) {
        // What starts it again gives up after many quick failures, and a disk can stay full all night.
        await waitFor(() => !isOnFullDisk(homeDir()), Number.POSITIVE_INFINITY, 1000);
        throw error;
      }
    });
}

/** A host may come up before its database does, and there is nobody to start the watchdog again later. */
async function openWhenReachable(): Promise<Context> {
  let said = '';
  // It acts as nobody, even when an agent's shell starts it.
  const open = (): Promise<Context | null> =>
    openContext(neutralEnv()).catch((error: unknown) => {
      if (!(error instanceof Outage)) throw error;
      if (said !== error.message) notice(`drover: ${error.message} Waiting for it.`);
      said = error.message;
      return null;
    });
  return (await waitFor(open, Number.POSITIVE_INFINITY, 2000)) as Context;
}

function show(options: JsonOption, status: WatchdogStatus): void {
  const idle = 'The watchdog is not running. It starts when there is something to watch.';
  const running = status.running ? [`The watchdog is running (pid ${status.pid}).`] : [];
  report(options, status, [...running, ...(status.warning ? [status.warning] : [])].join('\n') || idle);
}
