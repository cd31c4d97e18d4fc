import { shutdownSwarm } from '../../../swarm/team/shutdown.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .option('--force', 'do not give busy workers time to commit')
    .jsonOperation(async (ctx, team: string, options: JsonOption & { force?: boolean }) => {
      const members = await shutdownSwarm(ctx, team, options);
      const text = `Team ${team} is shut down. Its files and branches stay. To go on later: drover swarm resume ${team}`;
      report(options, { team, stopped: members.map(({ name }) => name) }, text);
    });
  command.example('drover swarm shutdown nightly');
}
