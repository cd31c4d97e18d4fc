import type { Command } from 'commander';
import { followLog, type LogEntry, readLog, renderEntry } from '../../reports/log.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { durationOption, jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent or team')
    .addOption(durationOption('--since', 'only what is newer than this'))
    .option('-f, --follow', 'keep printing new entries')
    .addOption(jsonOption())
    .action((name: string | undefined, options: JsonOption & { since?: number; follow?: boolean }) =>
      withContext(async (ctx) => {
        const show = (entry: LogEntry): void => report(options, entry, renderEntry(entry));
        process.stdout.on('error', () => process.exit());
        if (options.follow) return followLog(ctx, name, options.since, show);
        const entries = await readLog(ctx, name, options.since);
        report(options, entries, entries.map(renderEntry).join('\n'));
      }),
    );
  example(command, 'drover log api --since 8h');
}
