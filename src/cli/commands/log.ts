import { followLog, type LogEntry, readLog, renderEntry } from '../../reports/log.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent or team')
    .addOption(durationOption('--since', 'only what is newer than this'))
    .option('-f, --follow', 'keep printing new entries')
    .jsonOperation(
      async (ctx, name: string | undefined, options: JsonOption & { since?: number; follow?: boolean }) => {
        const show = (entry: LogEntry): void => report(options, entry, renderEntry(entry));
        process.stdout.on('error', () => process.exit());
        if (options.follow) return followLog(ctx, { name, ageMs: options.since }, show);
        const entries = await readLog(ctx, { name, ageMs: options.since });
        report(options, entries, entries.map(renderEntry).join('\n'));
      },
    );
  command.example('drover log api --since 8h');
}
