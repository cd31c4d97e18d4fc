import type { Command } from 'commander';
import { stopOrFail } from '../../agents/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .addOption(jsonOption())
    .action((name: string, options: JsonOption) =>
      withContext(async (ctx) => {
        await stopOrFail(ctx, name);
        report(options, await agentStatus(ctx, name), `${name} is stopped. Resume it: drover restart ${name}`);
      }),
    );
  example(command, 'drover stop api');
}
