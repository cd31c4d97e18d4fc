import { type MessageView, readInbox, viewMessage } from '../../mail/mailbox.ts';
import { messagePart, partBytesFor } from '../../mail/parts.ts';
import { noteMailShown } from '../../reports/seen.ts';
import { DroverError } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { integerOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('[name]', 'the agent (default, inside an agent: itself)')
    .addOption(integerOption('--last', 'only the newest messages'))
    .option('--id <id>', 'only this message')
    .addOption(integerOption('--part', "with --id: one part of a long message, small enough for a model's tool"))
    .jsonOperation(
      async (ctx, name: string | undefined, options: JsonOption & { last?: number; id?: string; part?: number }) => {
        const owner = name ?? ctx.caller?.name;
        if (owner === undefined) throw new DroverError('usage', 'say whose inbox to read.', 'Run: drover inbox NAME');
        if (options.part && options.id === undefined) throw new DroverError('usage', '--part needs --id.');
        const found = await readInbox(ctx, owner, options);
        const messages = found.map(viewMessage);
        if (options.id !== undefined && messages.length === 0) {
          throw new DroverError('usage', `${owner} has no message ${options.id}.`, `See all: drover inbox ${owner}`);
        }
        const part =
          found[0] && options.part ? messagePart(found[0], options.part, await partBytesFor(ctx, owner)) : null;
        report(options, messages, part ?? renderMessages(messages));
        if (!options.json && part === null) await noteMailShown(ctx, found);
      },
    );
  command.example('drover inbox api --last 5');
}

function renderMessages(messages: readonly MessageView[]): string {
  const shown = messages.map(
    ({ ts, id, type, from, status, text }) => `${ts} ${id} ${type} from ${from} (${status})\n${text}`,
  );
  return shown.join('\n\n') || 'No messages.';
}
