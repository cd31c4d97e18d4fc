import { Option } from 'commander';
import { readUsageReport, SPEND_KEYS } from '../../reports/usage/read.ts';
import { usageAsText } from '../../reports/usage/text.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, noticeIfLocked, printStyled, report } from '../output.ts';

type Options = JsonOption & { by?: (typeof SPEND_KEYS)[number]; since?: number };

export function define(command: Command): void {
  command
    .argument('[name]', 'only this agent or team, even if it is gone')
    .addOption(new Option('--by <what>', 'what a row is (default: agent; for one agent, model)').choices(SPEND_KEYS))
    .addOption(durationOption('--since', 'only what is newer than this'))
    .jsonOperation(async (ctx, name: string | undefined, options: Options) => {
      const usage = await readUsageReport(ctx, { name, by: options.by, ageMs: options.since });
      if (options.json) report(options, usage, '');
      else printStyled((terminal) => usageAsText(usage, terminal, Date.now()));
      noticeIfLocked(usage);
    });
  command.example('drover usage --since 12h', 'drover usage nightly --by task', 'drover usage --by day --since 7d');
}
