import type { Command } from 'commander';
import { getTeam } from '../../../store/teams.ts';
import { finalizeTeam } from '../../../swarm/finalize.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(jsonOption())
    .action((team: string, options: JsonOption) =>
      withContext(async (ctx) => {
        const result = await finalizeTeam(ctx, (await getTeam(ctx.db, team)).name);
        report(options, result, `Team ${team}: ${result.summary}\nThe report is ${result.report_md_path}`);
      }),
    );
  example(command, 'drover swarm finalize nightly');
}
