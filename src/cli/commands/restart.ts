import { restartAgent } from '../../agents/lifecycle/lifecycle.ts';
import { agentStatus } from '../../reports/status.ts';
import { describeCameUp } from '../came-up.ts';
import type { Command } from '../define.ts';
import { type JsonOption, report } from '../output.ts';
import { withProgress } from '../progress.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .option('--fresh', 'start a new conversation')
    .jsonOperation(async (ctx, name: string, options: JsonOption & { fresh?: boolean }) => {
      const agent = await withProgress(`Restarting ${name}`, restartAgent(ctx, name, options));
      report(options, await agentStatus(ctx, name), describeCameUp(agent));
    });
  command.example('drover restart api --fresh');
}
