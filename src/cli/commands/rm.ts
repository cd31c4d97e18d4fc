import type { Command } from 'commander';
import { removeAgent } from '../../agents/lifecycle/lifecycle.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .addOption(jsonOption())
    .action(async (name: string, options: JsonOption) => {
      await withContext((ctx) => removeAgent(ctx, name));
      report(options, { name, removed: true }, `${name} is removed.`);
    });
  example(command, 'drover stop api && drover rm api');
}
