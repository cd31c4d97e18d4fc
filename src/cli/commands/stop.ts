import { stopOrFail } from '../../agents/lifecycle/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { readJournal } from '../../store/journal.ts';
import type { Command } from '../define.ts';
import { type JsonOption, notice, report } from '../output.ts';

export function define(command: Command): void {
  command.argument('<name>', 'the agent').jsonOperation(async (ctx, name: string, options: JsonOption) => {
    const since = Date.now();
    await stopOrFail(ctx, name);
    for (const { event, text } of await readJournal(ctx.db, { agent: name, since }))
      if (event === 'strays') notice(`drover: ${text}`);
    report(options, await agentStatus(ctx, name), `${name} is stopped. Resume it: drover restart ${name}`);
  });
  command.example('drover stop api');
}
