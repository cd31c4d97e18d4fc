import type { Command } from 'commander';
import { stopAgent } from '../../agents/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { DroverError } from '../../system/errors.ts';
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
        const { reason } = await stopAgent(ctx, name);
        if (reason) throw new DroverError('failed', `agent "${name}" is stopped, but ${reason}.`);
        report(options, await agentStatus(ctx, name), `${name} is stopped. Resume it: drover restart ${name}`);
      }),
    );
  example(command, 'drover stop api');
}
