import { getTeam } from '../../../store/teams.ts';
import { describeFailure } from '../../../swarm/finish/failures.ts';
import { finalizeTeam } from '../../../swarm/finish/finalize.ts';
import { oneLine } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';

export function define(command: Command): void {
  command.argument('<team>', 'the team').jsonOperation(async (ctx, team: string, options: JsonOption) => {
    const { name } = await getTeam(ctx.db, team);
    const result = await withProgress(`Checking and verifying the work of ${name}`, finalizeTeam(ctx, name));
    const lines = [
      `Team ${team}: ${result.summary}`,
      ...result.attention.map((line) => `  - ${oneLine(line, 300)}`),
      ...result.failures.flatMap((each) =>
        each.output ? `\n${describeFailure(each)}:\n${each.output.replace(/^/gm, '  | ')}\n` : [],
      ),
      `The report is ${result.report_md_path}`,
      'Next:',
      ...result.next.map((line) => `  ${line}`),
    ];
    report(options, result, lines.join('\n'));
  });
  command.example('drover swarm finalize nightly');
}
