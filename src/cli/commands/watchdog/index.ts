import { type Context, openContext } from '../../../agents/context.ts';
import { type WatchdogStatus, watchdogStatus } from '../../../reports/status.ts';
import { waitFor } from '../../../system/clock.ts';
import { isOnFullDisk } from '../../../system/disk.ts';
import { neutralEnv } from '../../../system/environment.ts';
import { Outage } from '../../../system/errors.ts';
import { homeDir } from '../../../system/home.ts';
import { startWatchdog, stopWatchdog } from '../../../watchdog/control.ts';
import { defineService } from '../../../watchdog/service/definition.ts';
import { installService, uninstallService } from '../../../watchdog/service/install.ts';
import { warnOfDeniedFolders } from '../../came-up.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, notice, report } from '../../output.ts';
import { addCheckFlags } from './check-flags.ts';

export function define(command: Command, words: readonly string[] | 'all'): void {
  // These are here for the help and for completion. main.ts hands a check over before any of this is loaded.
  command.helpOption('-h, --help').optionsGroup("Options of swarph's one-shot check (docs/from-swarph.md):");
  addCheckFlags(command);
  command.example('drover watchdog status', 'drover watchdog --check --cell lab --no-respawn');
  defineVerbs(command);
  defineServiceVerbs(command);
  // As in swarph, it is no error to give nothing.
  if (words.length === 0) command.action(() => command.outputHelp());
}

function defineVerbs(command: Command): void {
  command
    .verb('start', 'Start it, or end a stop', 'drover watchdog start --observe-only')
    .option('--observe-only', 'only journal what it would have done')
    .jsonOperation(async (ctx, options: JsonOption & { observeOnly?: boolean }) => {
      await startWatchdog(ctx, options.observeOnly ? 'observe-only' : 'on');
      show(options, await watchdogStatus(ctx));
    });

  command
    .verb('stop', 'Stop it until the next start; agents go on running', 'drover watchdog stop')
    .jsonOperation(async (ctx, options: JsonOption) => {
      await stopWatchdog(ctx);
      show(options, await watchdogStatus(ctx));
    });

  command
    .verb('status', 'Say whether it is running', 'drover watchdog status --json')
    .jsonOperation(async (ctx, options: JsonOption) => show(options, await watchdogStatus(ctx)));

  command
    .verb('run', 'Run it in the foreground', 'drover watchdog run')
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

function defineServiceVerbs(command: Command): void {
  command
    .verb(
      'install',
      'Run it as a user service, which restores agents after a reboot',
      'drover watchdog install --dry-run',
    )
    .option('--dry-run', "print the service's file, and install nothing")
    .jsonOperation(async (ctx, options: JsonOption & { dryRun?: boolean }) => {
      const service = defineService(ctx.home);
      const { manager, name, path, content } = service;
      if (options.dryRun) {
        notice(`It would write ${path}:`);
        return report(options, { manager, name, path, content }, content.trimEnd());
      }
      if (manager === 'launchd') await warnOfDeniedFolders(ctx);
      const warnings = await installService(ctx, service);
      for (const warning of warnings) notice(`drover: ${warning}`);
      report(options, { manager, name, path, warnings }, `The watchdog runs as ${name}, from ${path}.`);
    });

  command
    .verb('uninstall', 'Remove that service; agents go on, and are still watched', 'drover watchdog uninstall')
    .jsonOperation(async (ctx, options: JsonOption) => {
      const service = defineService(ctx.home);
      const removed = await uninstallService(ctx, service);
      const text = removed ? `Removed ${service.path}.` : `No service is installed: there is no ${service.path}.`;
      report(options, { removed, path: service.path }, text);
    });
}
