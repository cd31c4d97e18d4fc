import type { Command } from 'commander';
import { restartAgent } from '../../agents/lifecycle/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { describeCameUp } from '../came-up.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import { withProgress } from '../progress.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .option('--fresh', 'start a new conversation')
    .addOption(jsonOption())
    .action((name: string, options: JsonOption & { fresh?: boolean }) =>
      withContext(async (ctx) => {
        const agent = await withProgress(`Restarting ${name}`, restartAgent(ctx, name, options));
        report(options, await agentStatus(ctx, name), describeCameUp(agent));
      }),
    );
  example(command, 'drover restart api --fresh');
}
