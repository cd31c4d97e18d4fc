import { attachCommand } from '../../agents/hosts/ask.ts';
import { attachTo } from '../../agents/observe/screen.ts';
import { getAgent } from '../../store/agents.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { DroverError } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { hasTerminal, notice, print } from '../output.ts';

export function define(command: Command): void {
  command.argument('<name>', 'the agent').operation(async (ctx, name: string) => {
    const agent = await getAgent(ctx.db, name);
    if (isElsewhere(ctx.db, agent)) {
      notice(`${name} is on host ${agent.host}. Attach with:`);
      return print(await attachCommand(ctx, agent));
    }
    if (!hasTerminal()) throw new DroverError('usage', 'attaching needs a terminal.', `See it: drover peek ${name}`);
    process.exitCode = await attachTo(ctx, agent);
  });
  command.example('drover attach api    # leave with the tmux prefix, then d');
}
