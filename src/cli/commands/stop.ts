import type { Command } from 'commander';
import { stopOrFail } from '../../agents/lifecycle/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { readJournal } from '../../store/journal.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .addOption(jsonOption())
    .action((name: string, options: JsonOption) =>
      withContext(async (ctx) => {
        const since = Date.now();
        await stopOrFail(ctx, name);
        for (const { event, text } of await readJournal(ctx.db, { agent: name, since }))
          if (event === 'strays') notice(`drover: ${text}`);
        report(options, await agentStatus(ctx, name), `${name} is stopped. Resume it: drover restart ${name}`);
      }),
    );
  example(command, 'drover stop api');
}
