import { Option } from 'commander';
import { serveDashboard, type WebOptions } from '../../web/server.ts';
import type { Command } from '../define.ts';
import { commaList, integerOption } from '../options.ts';
import { notice, print } from '../output.ts';

export function define(command: Command): void {
  command
    .addOption(
      integerOption('--port', 'the port on 127.0.0.1; 0 takes any (default: 7420, or any if that is taken)', 0, 65_535),
    )
    .option('--token-file <file>', 'keep the token in this file, so that it outlasts a restart')
    .option('--allow-host <name>', 'also answer to this host name, behind a proxy of your own', commaList)
    .addOption(new Option('--demo').hideHelp())
    .operation((ctx, options: WebOptions) =>
      serveDashboard(ctx, options, (url) => {
        print(url);
        notice('Whoever has this address can message agents and answer their dialogs. Ctrl-C ends it.');
      }),
    );
  command.example('drover web --port 8080');
}
