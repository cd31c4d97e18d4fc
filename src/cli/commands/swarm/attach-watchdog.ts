import { callerEnvironment } from '../../../agents/launch/environment.ts';
import { attachOrTakeOver } from '../../../compat/ainb/take-over.ts';
import type { GateName } from '../../../store/tables/checks.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import type { Command } from '../../define.ts';
import { followPrOption, gateOffOption, integerOption } from '../../options.ts';
import { type JsonOption, notice, report } from '../../output.ts';

interface Options extends JsonOption {
  provider?: string;
  tickMin?: number;
  verifyCmd?: string;
  gateOff?: GateName[];
  autoPr?: boolean;
  followPr?: boolean;
}

export function define(command: Command): void {
  command
    .argument('<team>', "a team of drover's, or of ainb's in .claude/swarm or $SWARM_BASE_DIR")
    .option('--provider <name>', "the program in an ainb team's panes (default: recognised)")
    .addOption(integerOption('--tick-min', 'minutes that a problem lasts before the next step', 1, 60))
    .option('--verify-cmd <command>', "what tests the work ('' for none)")
    .addOption(gateOffOption())
    .option('--auto-pr', 'push the work once it has passed, and open a draft pull request')
    .addOption(followPrOption())
    .option('--no-follow-pr', 'stop following the pull request')
    .jsonOperation(async (ctx, team: string, options: Options) => {
      const { warnings, ...attached } = await attachOrTakeOver(ctx, team, {
        provider: options.provider,
        tick: options.tickMin && options.tickMin * 60_000,
        verifyCommand: options.verifyCmd,
        gatesOff: options.gateOff,
        autoPr: options.autoPr,
        followPr: options.followPr,
        env: callerEnvironment(),
        socket: defaultSocket(),
      });
      for (const warning of warnings) notice(`drover: ${warning}`);
      const lines = [
        `The watchdog looks after team ${team}.`,
        attached.adopted.length > 0 && `  Taken over:  ${attached.adopted.join(', ')}`,
        `  Verify:      ${attached.verifyCommand ?? 'none'}`,
        attached.pushes && `  Pushes:      ${attached.pushes}`,
        `  Folder:      ${attached.dir}`,
        `  Status:      drover swarm status ${team}`,
      ];
      report(options, { team, watchdog: true, ...attached }, lines.filter(Boolean).join('\n'));
    });
  command.example('drover swarm attach-watchdog swarm-login-3f2a --verify-cmd "npm test"');
}
