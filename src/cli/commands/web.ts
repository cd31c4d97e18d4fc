import { once } from 'node:events';
import type { Command } from 'commander';
import { serveDashboard, type WebOptions } from '../../web/server.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { commaList, integerOption } from '../options.ts';
import { notice, print } from '../output.ts';

export function define(command: Command): void {
  command
    .addOption(
      integerOption('--port', 'the port on 127.0.0.1; 0 takes any (default: 7420, or any if that is taken)', 0, 65_535),
    )
    .option('--token-file <file>', 'keep the token in this file, so that it outlasts a restart')
    .option('--allow-host <name>', 'also answer to this host name, behind a proxy of your own', commaList)
    .action((options: WebOptions) =>
      withContext(async (ctx) => {
        const dashboard = await serveDashboard(ctx, options);
        const ended = Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
        print(dashboard.url);
        notice('Whoever has this address can message agents and answer their dialogs. Ctrl-C ends it.');
        await ended;
        await dashboard.close();
      }),
    );
  example(command, 'drover web --port 8080');
}
