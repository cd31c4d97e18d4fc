import { Option } from 'commander';
import type { Context } from '../../../agents/context.ts';
import { readAllMail } from '../../../compat/ainb/inboxes.ts';
import { viewMessage } from '../../../mail/mailbox.ts';
import { sendTeamMail } from '../../../swarm/team/team-mail.ts';
import { shortName } from '../../../swarm/workspace/layout.ts';
import { DroverError } from '../../../system/errors.ts';
import { readMessageInput } from '../../../system/files.ts';
import type { Command } from '../../define.ts';
import { integerOption } from '../../options.ts';
import { type JsonOption, report } from '../../output.ts';

type Options = JsonOption & { last?: number; to?: string; msg?: string; type?: string; broadcast?: boolean };

export function define(command: Command): void {
  command
    .argument('<team>', 'the team')
    .addOption(integerOption('--last', 'read only the newest messages').conflicts(['msg', 'broadcast']))
    .option('--to <name>', 'the member to send to; without --msg, the one whose mail to read')
    .addOption(new Option('--broadcast', 'send to every other member').conflicts('to'))
    .option('--msg <text>', 'the message, or - to read it from standard input')
    .option('--type <type>', 'a label for the message (default: status, or broadcast)')
    .jsonOperation((ctx, team: string, options: Options) => {
      const sending = options.msg !== undefined || options.broadcast || options.type !== undefined;
      return (sending ? send : read)(ctx, team, options);
    });
  command.example(
    'drover swarm inbox nightly --last 10',
    'drover swarm inbox nightly --to agent-2 --msg "Use the v2 endpoint"',
    'drover swarm inbox nightly --broadcast --msg "The staging database is down"',
  );
}

async function read(ctx: Context, team: string, options: Options): Promise<void> {
  const messages = await readAllMail(ctx, team, { of: options.to, last: options.last });
  const shown = messages.map(
    ({ ts, type, from, to, status, text }) =>
      `${ts} ${type} from ${shortName(team, from)} to ${shortName(team, to)} (${status})\n${text}`,
  );
  report(options, messages, shown.join('\n\n') || 'No messages.');
}

async function send(ctx: Context, team: string, options: Options): Promise<void> {
  const { to = null, msg, type } = options;
  if (msg === undefined) throw new DroverError('usage', 'give the message with --msg.');
  if (to === null && !options.broadcast)
    throw new DroverError('usage', 'say whom it is for, with --to NAME or --broadcast.');
  const stored = await sendTeamMail(ctx, team, to, msg === '-' ? await readMessageInput() : msg, type);
  const sent = stored.map(viewMessage).map(({ id, to, status }) => ({ id, to, status }));
  const lines = sent.map(({ id, to, status }) => `${id} ${status} for ${to}`);
  report(options, to === null ? sent : sent[0], lines.join('\n'));
}
