import type { Command } from 'commander';
import { defineService } from '../../../watchdog/service/definition.ts';
import { installService, uninstallService } from '../../../watchdog/service/install.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';

export function defineServiceVerbs(command: Command): void {
  example(command.command('install'), 'drover watchdog install --dry-run')
    .description('Run it as a user service, which restores agents after a reboot')
    .option('--dry-run', "print the service's file, and install nothing")
    .addOption(jsonOption())
    .action((options: JsonOption & { dryRun?: boolean }) =>
      withContext(async (ctx) => {
        const service = defineService(ctx.home);
        const { manager, name, path, content } = service;
        if (options.dryRun) {
          notice(`It would write ${path}:`);
          return report(options, { manager, name, path, content }, content.trimEnd());
        }
        const warnings = await installService(ctx, service);
        for (const warning of warnings) notice(`drover: ${warning}`);
        report(options, { manager, name, path, warnings }, `The watchdog runs as ${name}, from ${path}.`);
      }),
    );

  example(command.command('uninstall'), 'drover watchdog uninstall')
    .description('Remove that service; agents go on, and are still watched')
    .addOption(jsonOption())
    .action((options: JsonOption) =>
      withContext(async (ctx) => {
        const service = defineService(ctx.home);
        const removed = await uninstallService(ctx, service);
        const text = removed ? `Removed ${service.path}.` : `No service is installed: there is no ${service.path}.`;
        report(options, { removed, path: service.path }, text);
      }),
    );
}
