import type { Command } from 'commander';
import { peekAt } from '../../agents/screen.ts';
import { getAgent } from '../../store/agents.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { integerOption, jsonOption } from '../options.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .addOption(integerOption('--history', 'also print this many lines of scrollback', 0, 1_000_000))
    .addOption(jsonOption())
    .action((name: string, options: JsonOption & { history?: number }) =>
      withContext(async (ctx) => {
        const seen = await peekAt(ctx, await getAgent(ctx.db, name), options.history);
        if (!seen.live) notice(`${name} is not running. This is its last screen.`);
        report(options, { name, ...seen }, seen.screen);
      }),
    );
  example(command, 'drover peek api');
}
