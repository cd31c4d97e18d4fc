import type { Command } from 'commander';
import { joinSwarm } from '../../../swarm/team/join.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { describeCameUp } from '../../came-up.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .requiredOption('--as <name>', 'the new worker is called TEAM-NAME')
    .option('--provider <name>', "its agent program (default: the team's)")
    .addOption(jsonOption())
    .action(async (team: string, options: JsonOption & { as: string; provider?: string }) => {
      const agent = await withContext((ctx) => joinSwarm(ctx, team, { ...options, socket: defaultSocket() }));
      report(options, { team, agent: agent.name, state: agent.state, cwd: agent.spec.cwd }, describeCameUp(agent));
    });
  example(command, 'drover swarm join nightly --as agent-3');
}
