import { taskTally } from '../../../reports/activity.ts';
import { teamStatus } from '../../../reports/teams.ts';
import { keptTasks } from '../../../store/kept.ts';
import { waitForSwarm } from '../../../swarm/finish/wait.ts';
import { EXIT } from '../../../system/errors.ts';
import { present } from '../../../system/text.ts';
import type { Command } from '../../define.ts';
import { durationOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';
import { withProgress } from '../../progress.ts';
import { warnOfPush } from '../../pushing.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(durationOption('--timeout', 'give up after this long, with exit status 4'))
    .jsonOperation(async (ctx, team: string, options: JsonOption & { timeout?: number }) => {
      await warnOfPush(ctx, team);
      const tally = async (): Promise<string> => `${team}: ${taskTally(await keptTasks(ctx.db, team))}`;
      const ending = waitForSwarm(ctx, team, options.timeout ?? Number.POSITIVE_INFINITY, notice);
      const { ok, awaiting = false, summary } = await withProgress(tally, ending);
      const status = await teamStatus(ctx, team);
      const text = present([`Team ${team}: ${summary}`, status.following]).join('\n');
      report(options, { ...status, ok, awaitingApproval: awaiting, summary }, text);
      if (!ok) process.exitCode = EXIT.failed;
    });
  command.example('drover swarm wait nightly --timeout 8h && echo "Ready for review"');
}
