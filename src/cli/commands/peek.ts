import { peekAt } from '../../agents/observe/screen.ts';
import { readDialog } from '../../reports/live.ts';
import { getAgent } from '../../store/agents.ts';
import type { Command } from '../define.ts';
import { dialogLines } from '../dialog-text.ts';
import { integerOption } from '../options.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .addOption(integerOption('--history', 'also print this many lines of scrollback', 0, 1_000_000))
    .jsonOperation(async (ctx, name: string, options: JsonOption & { history?: number }) => {
      const agent = await getAgent(ctx.db, name);
      const seen = await peekAt(ctx, agent, options.history);
      if (!seen.live) notice(`${name} is not running. This is its last screen.`);
      report(options, { name, ...seen }, seen.screen);
      const dialog = agent.state === 'blocked' && !options.json && !ctx.caller ? await readDialog(ctx, name) : null;
      if (dialog?.beyondScreen) notice(['The screen shows only a part. It asks:', ...dialogLines(dialog)].join('\n'));
    });
  command.example('drover peek api');
}
