import type { Command } from 'commander';
import { shutdownSwarm } from '../../../swarm/team/shutdown.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .option('--force', 'do not give busy workers time to commit')
    .addOption(jsonOption())
    .action(async (team: string, options: JsonOption & { force?: boolean }) => {
      const members = await withContext((ctx) => shutdownSwarm(ctx, team, options));
      const text = `Team ${team} is shut down. Its files and branches stay.`;
      report(options, { team, stopped: members.map(({ name }) => name) }, text);
    });
  example(command, 'drover swarm shutdown nightly');
}
