import type { Command } from 'commander';
import { getTeam } from '../../../store/teams.ts';
import { finalizeTeam } from '../../../swarm/finish/finalize.ts';
import { oneLine } from '../../../system/text.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(jsonOption())
    .action((team: string, options: JsonOption) =>
      withContext(async (ctx) => {
        const { name } = await getTeam(ctx.db, team);
        const result = await withProgress(`Checking and verifying the work of ${name}`, finalizeTeam(ctx, name));
        const lines = [
          `Team ${team}: ${result.summary}`,
          ...result.attention.map((line) => `  - ${oneLine(line, 300)}`),
          `The report is ${result.report_md_path}`,
          'Next:',
          ...result.next.map((line) => `  ${line}`),
        ];
        report(options, result, lines.join('\n'));
      }),
    );
  example(command, 'drover swarm finalize nightly');
}
