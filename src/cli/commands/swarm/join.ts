import { joinSwarm } from '../../../swarm/team/join.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { describeCameUp } from '../../came-up.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .requiredOption('--as <name>', 'the new worker is called TEAM-NAME')
    .option('--provider <name>', "its agent program (default: the team's)")
    .jsonOperation(async (ctx, team: string, options: JsonOption & { as: string; provider?: string }) => {
      const agent = await joinSwarm(ctx, team, { ...options, socket: defaultSocket() });
      report(options, { team, agent: agent.name, state: agent.state, cwd: agent.spec.cwd }, describeCameUp(agent));
    });
  command.example('drover swarm join nightly --as agent-3');
}
