import type { Context } from '../../agents/context.ts';
import { sendMessages, viewMessage, waitForDelivery } from '../../mail/mailbox.ts';
import { whyUndelivered } from '../../reports/undelivered.ts';
import { DroverError } from '../../system/errors.ts';
import { readMessageInput } from '../../system/files.ts';
import type { Command } from '../define.ts';
import { durationOption } from '../options.ts';
import { type JsonOption, notice, report } from '../output.ts';

type Options = JsonOption & { type?: string; wait?: number };

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .argument('<text>', 'the message, or - to read it from standard input')
    .option('--type <type>', 'a label for the message, such as help')
    .addOption(durationOption('--wait', 'wait this long for delivery; exit status 4 if it is not delivered'))
    .jsonOption()
    // A message may start with a dash, as a Markdown list does.
    .allowUnknownOption()
    .operation(async (ctx, name: string, text: string, options: Options) => {
      if (/^--[\w-]+$/.test(text) && !process.argv.includes('--')) {
        throw new DroverError('usage', `unknown option '${text}'`, 'To send it as text, put -- before it.');
      }
      await send(ctx, name, text === '-' ? await readMessageInput() : text, options);
    });
  command.example('drover send api "Also update the changelog" --wait 2m', 'git diff | drover send reviewer -');
}

async function send(ctx: Context, name: string, text: string, options: Options): Promise<void> {
  for (const stored of await sendMessages(ctx, [name], text, options.type)) {
    const message = options.wait === undefined ? stored : await waitForDelivery(ctx, stored.id, options.wait);
    const { id, status } = viewMessage(message);
    report(options, { id, status }, `${id} ${status}`);
    if (status === 'delivered') continue;
    const { why, hints, needsPerson } = await whyUndelivered(ctx, message);
    if (options.wait !== undefined) throw new DroverError('timeout', why, ...hints);
    if (needsPerson) notice([`drover: ${why}`, ...hints].join('\n  '));
  }
}
