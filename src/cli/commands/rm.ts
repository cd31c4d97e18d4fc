import { removeAgent } from '../../agents/lifecycle/lifecycle.ts';
import type { Command } from '../define.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command.argument('<name>', 'the agent').jsonOperation(async (ctx, name: string, options: JsonOption) => {
    await removeAgent(ctx, name);
    report(options, { name, removed: true }, `${name} is removed.`);
  });
  command.example('drover stop api && drover rm api');
}
