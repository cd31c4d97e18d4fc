import type { Command } from 'commander';
import { detachWatchdog } from '../../../swarm/team/watching.ts';
import { withContext } from '../../context.ts';
import { example } from '../../define.ts';
import { jsonOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(jsonOption())
    .action(async (team: string, options: JsonOption) => {
      await withContext((ctx) => detachWatchdog(ctx, team));
      const text = `Team ${team} now has no recovery and no automatic report; its mail and tasks go on.\n  Undo it:  drover swarm attach-watchdog ${team}`;
      report(options, { team, watchdog: false }, text);
    });
  example(command, 'drover swarm kill-watchdog nightly');
}
