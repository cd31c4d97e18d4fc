import type { Command } from 'commander';
import { answerDialog } from '../../agents/dialogs.ts';
import { withContext } from '../context.ts';
import { example } from '../define.ts';
import { jsonOption } from '../options.ts';
import { type JsonOption, report } from '../output.ts';

export function define(command: Command): void {
  command
    .argument('<name>', 'the agent')
    .argument('<label>', 'the choice, or enough of its start to tell it from the others')
    .option('--dialog <text>', 'answer only if the dialog that is showing holds this text')
    .addOption(jsonOption())
    .action(async (name: string, label: string, options: JsonOption & { dialog?: string }) => {
      const choice = await withContext((ctx) => answerDialog(ctx, name, label, options.dialog));
      report(options, { name, choice }, `Chose "${choice}".`);
    });
  example(command, 'drover answer api "Yes"', 'drover answer api "Yes" --dialog "npm test"');
}
