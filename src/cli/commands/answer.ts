import type { Context } from '../../agents/context.ts';
import { answerDialog, type Expected } from '../../agents/dialogs/answer.ts';
import { type Answered, describeAnswer } from '../../agents/dialogs/choices.ts';
import { readDialog } from '../../reports/live.ts';
import { DroverError } from '../../system/errors.ts';
import type { Command } from '../define.ts';
import { askedLines, dialogLines } from '../dialog-text.ts';
import { hasTerminal, type JsonOption, notice, report } from '../output.ts';

interface Options extends JsonOption {
  text?: string;
  dialog?: string;
  id?: string;
}

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .argument('[label]', 'the choice: its number, or enough of its start to tell it from the others (default: ask)')
    .option('--text <text>', 'type this, where the dialog asks for text')
    .option('--dialog <text>', 'answer only if the dialog that is showing holds this text')
    .option('--id <id>', 'answer only the dialog that `drover status NAME` showed with this id')
    .jsonOperation(async (ctx, name: string, label: string | undefined, options: Options) => {
      const { text, dialog: holding, id } = options;
      const expected = { holding, id };
      const unsaid = label === undefined && text === undefined;
      const done = await (unsaid ? ask(ctx, name, expected) : answerDialog(ctx, name, { label, text }, expected));
      report(options, { name, ...done }, describeAnswer(done));
      const open = done.ticked === undefined || options.json ? null : await readDialog(ctx, name);
      if (open) notice(dialogLines(open).join('\n'));
    });
  command.example(
    'drover answer api "Yes"',
    'drover answer api 1 --dialog "npm test"',
    'drover answer api --text "Use Postgres"',
  );
}

async function ask(ctx: Context, name: string, expected: Expected): Promise<Answered> {
  const dialog = await readDialog(ctx, name);
  if (!dialog || (dialog.choices.length === 0 && !dialog.field)) {
    throw new DroverError(
      'refused',
      `agent "${name}" shows no choices that drover can read.`,
      `See it: drover attach ${name}`,
    );
  }
  if (!hasTerminal())
    throw new DroverError('usage', `the label is missing. Agent "${name}" asks:`, ...dialogLines(dialog));
  const { select, text: input } = await import('@clack/prompts');
  const answered = (value: string | symbol): string => {
    if (typeof value === 'string' && value !== '') return value;
    throw new DroverError('failed', 'the dialog was left unanswered.');
  };
  // A prompt's own message would be wrapped, and a command must be shown as it is.
  notice(askedLines(dialog).join('\n'));
  const { choices, field, partial } = dialog;
  // It opens on the entry that presses nothing, so that a stray Enter approves nothing.
  const options = [
    { value: '', label: 'Leave it unanswered' },
    ...(partial?.refusals ?? choices).map((label, index) => ({
      value: label,
      label,
      hint: dialog.descriptions?.[index],
    })),
  ];
  const output = process.stderr;
  const label = choices.length > 0 ? answered(await select({ message: `Answer ${name}`, options, output })) : undefined;
  const typed = field && field.choice === (label ?? null) ? await input({ message: 'Your text', output }) : undefined;
  const text = typed === undefined || (typed === '' && field?.optional) ? undefined : answered(typed);
  return answerDialog(ctx, name, { label, text }, { ...expected, id: expected.id ?? dialog.id });
}
