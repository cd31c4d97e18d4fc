import type { Command } from 'commander';
import type { Context } from '../../agents/context.ts';
import { answerDialog } from '../../agents/dialogs.ts';
import { readDialog } from '../../reports/live.ts';
import { DroverError } from '../../system/errors.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { hasTerminal, type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .argument('[label]', 'the choice, or enough of its start to tell it from the others (default: ask)')
    .option('--dialog <text>', 'answer only if the dialog that is showing holds this text')
    .addOption(jsonOption())
    .action(async (name: string, label: string | undefined, options: JsonOption & { dialog?: string }) => {
      const expected = { holding: options.dialog };
      const choice = await withContext((ctx) =>
        label === undefined ? ask(ctx, name) : answerDialog(ctx, name, label, expected),
      );
      report(options, { name, choice }, `Chose "${choice}".`);
    });
  example(command, 'drover answer api "Yes"', 'drover answer api "Yes" --dialog "npm test"');
}

async function ask(ctx: Context, name: string): Promise<string> {
  const dialog = await readDialog(ctx, name);
  if (!dialog?.choices.length) {
    throw new DroverError(
      'refused',
      `agent "${name}" shows no choices that drover can read.`,
      `See it: drover attach ${name}`,
    );
  }
  if (!hasTerminal()) {
    const lines = dialog.text.split('\n').map((line) => `| ${line}`);
    throw new DroverError(
      'usage',
      `the label is missing. Agent "${name}" asks:`,
      ...lines,
      'The choices are:',
      ...dialog.choices,
    );
  }
  const { select } = await import('@clack/prompts');
  // It opens on the entry that presses nothing, so that a stray Enter approves nothing.
  const options = [
    { value: '', label: 'Leave it unanswered' },
    ...dialog.choices.map((label) => ({ value: label, label })),
  ];
  const label = await select({ message: dialog.text, options, output: process.stderr });
  if (typeof label !== 'string' || label === '') throw new DroverError('failed', 'the dialog was left unanswered.');
  return answerDialog(ctx, name, label, { id: dialog.id });
}
