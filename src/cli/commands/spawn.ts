import type { Command } from 'commander';
import type { Context } from '../../agents/context.ts';
import { callerEnvironment } from '../../agents/environment.ts';
import { runInOwnPane, runUnsupervised } from '../../agents/foreground.ts';
import { waitUntilUp } from '../../agents/ready.ts';
import { attachTo } from '../../agents/screen.ts';
import { type SpawnRequest, spawnAgent } from '../../agents/spawn.ts';
import { agentStatus } from '../../reports/status.ts';
import { getAgent } from '../../store/agents.ts';
import { findProgram } from '../../system/environment.ts';
import { defaultSocket, enclosingSocket } from '../../system/tmux/server.ts';
import { type AgentOptions, addAgentOptions, specChanges } from '../agent-options.ts';
import { describeCameUp } from '../came-up.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption, splitOperands } from '../options.ts';
import { hasTerminal, type JsonOption, report } from '../output.ts';

type Options = AgentOptions & JsonOption & { provider?: string; detach?: boolean };

export function define(command: Command): void {
  command
    .usage('[name] [options] [-- program arguments]')
    .allowExcessArguments()
    .option('--provider <name>', 'the agent program (default: claude)');
  addAgentOptions(command)
    .option('--detach', 'return once the agent is ready, instead of attaching')
    .addOption(jsonOption())
    .action((options: Options) => withContext((ctx) => spawn(ctx, command, options)));
  example(command, 'drover spawn api --prompt "Fix the failing tests" --permissions edits --detach');
}

async function spawn(ctx: Context, command: Command, options: Options): Promise<void> {
  const { own, program } = splitOperands(command, 1);
  const [name] = own;
  const changes = specChanges(options, program);
  const request: SpawnRequest = {
    name: name ?? 'agent',
    provider: options.provider,
    changes,
    env: callerEnvironment(),
  };
  const interactive = hasTerminal() && !options.detach && !options.json;
  if (name === undefined || (!options.detach && !findProgram('tmux'))) {
    process.exitCode = await runUnsupervised(ctx, request);
    return;
  }
  const [inside, pane] = [enclosingSocket(), process.env.TMUX_PANE];
  const status = interactive && inside && pane ? await runInOwnPane(ctx, request, inside, pane) : null;
  if (status !== null) {
    process.exitCode = status;
    return;
  }
  await spawnAgent(ctx, request, defaultSocket());
  const agent = await waitUntilUp(ctx, name);
  if (interactive) process.exitCode = await attachTo(ctx, await getAgent(ctx.db, name));
  else report(options, await agentStatus(ctx, name), describeCameUp(agent));
}
