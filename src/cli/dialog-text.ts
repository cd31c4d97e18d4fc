import { numbered } from '../agents/dialogs/choices.ts';
import { isTicked } from '../providers/screens/ticks.ts';
import { describedChoices, type OpenDialog } from '../reports/live.ts';

/** All that a dialog asks, behind a margin so that none of it can pass for drover's own words. */
export function askedLines({ text, partial }: OpenDialog): string[] {
  const lines = text.split('\n').map((line) => `| ${line}`);
  return partial ? [...lines, 'That is only a part of what it asks, so drover can only refuse it.'] : lines;
}

/** The same with its choices, and the command that answers this dialog and no other. */
export function dialogLines(dialog: OpenDialog): string[] {
  const { agent, id, choices, first, field } = dialog;
  return [
    ...askedLines(dialog),
    ...(choices.length > 0 ? ['The choices are:', ...numbered(describedChoices(dialog), first)] : []),
    ...(choices.some((label) => isTicked(label) !== undefined)
      ? ['Each answer ticks or unticks one box. Then submit them.']
      : []),
    ...(choices.length > 0 ? [`Answer it: drover answer ${agent} NUMBER --id ${id}`] : []),
    ...(field ? [`Or with text: drover answer ${agent} --text TEXT --id ${id}`] : []),
  ];
}
