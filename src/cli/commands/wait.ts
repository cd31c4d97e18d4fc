import { parseStates, waitForState } from '../../reports/wait.ts';
import { getAgent } from '../../store/agents.ts';
import type { Command } from '../define.ts';
import { commaList, durationOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import { withProgress } from '../progress.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .requiredOption('--for <states>', 'one or more states, separated by commas', commaList)
    .addOption(durationOption('--timeout', 'give up after this long, with exit status 4'))
    .jsonOperation(async (ctx, name: string, options: JsonOption & { for: string[]; timeout?: number }) => {
      const states = parseStates(options.for);
      const agent = await withProgress(`Waiting for ${name}`, waitForState(ctx, name, states, options.timeout));
      // A script's next line may merge its branch.
      if (agent.worktree)
        await (await import('../../swarm/solo/work.ts')).publishSolo(ctx, await getAgent(ctx.db, name));
      report(options, agent, agent.state);
    });
  command.example('drover wait api --for idle,blocked --timeout 30m');
}
