import type { Command } from 'commander';
import { archiveSwarm } from '../../../swarm/finish/archive.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(jsonOption())
    .action(async (team: string, options: JsonOption) => {
      const dir = await withContext((ctx) => archiveSwarm(ctx, team));
      report(options, { team, dir }, `Team ${team} is archived. Its branches stay, and its files are in ${dir}`);
    });
  example(command, 'drover swarm archive nightly');
}
