import { detachWatchdog } from '../../../swarm/team/watching.ts';
import type { Command } from '../../define.ts';
import { type JsonOption, report } from '../../output.ts';

export function define(command: Command): void {
  command.argument('<team>', 'the team').jsonOperation(async (ctx, team: string, options: JsonOption) => {
    await detachWatchdog(ctx, team);
    const text = `Team ${team} now has no recovery and no automatic report; its mail and tasks go on.\n  Undo it:  drover swarm attach-watchdog ${team}`;
    report(options, { team, watchdog: false }, text);
  });
  command.example('drover swarm kill-watchdog nightly');
}
