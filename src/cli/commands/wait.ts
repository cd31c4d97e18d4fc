import type { Command } from 'commander';
import { parseStates, waitForState } from '../../reports/wait.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { commaList, durationOption, jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import { withProgress } from '../progress.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .requiredOption('--for <states>', 'one or more states, separated by commas', commaList)
    .addOption(durationOption('--timeout', 'give up after this long, with exit status 4'))
    .addOption(jsonOption())
    .action(async (name: string, options: JsonOption & { for: string[]; timeout?: number }) => {
      const states = parseStates(options.for);
      const agent = await withContext((ctx) =>
        withProgress(`Waiting for ${name}`, waitForState(ctx, name, states, options.timeout)),
      );
      report(options, agent, agent.state);
    });
  example(command, 'drover wait api --for idle,blocked --timeout 30m');
}
