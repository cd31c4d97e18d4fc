import type { Dialog } from '../../providers/screens/reading.ts';
import { withoutBox } from '../../providers/screens/ticks.ts';
import { DroverError } from '../../system/errors.ts';
import { escapeRegExp, oneLine, plainText } from '../../system/text.ts';

/** What a person answers: a choice by its label or number, text, or both. */
export interface Reply {
  label?: string | undefined;
  text?: string | undefined;
}

/** What drover is to press. `index` is null where the dialog draws no such choice: it takes text alone, or a key of its own. */
export interface Pick {
  label: string;
  index: number | null;
  text?: string | undefined;
}

/** What an answer did. `choice` is empty for text alone. */
export interface Answered {
  choice: string;
  /** The choice has a box, which is now ticked or not. Nothing has been sent, and the question is still open. */
  ticked?: boolean;
}

/** Stands for the program's cancel key, where a dialog that cannot be approved shows no way to refuse. */
const CANCEL = 'Cancel';
const REFUSAL = /^(?:no|reject|deny|cancel|never allow)\b/i;

/** The labels that a person may choose from. */
export function offeredChoices({ choices, button, partial, kind }: Dialog): string[] {
  const labels = [...choices, ...(button ? [button] : [])].map(({ label }) => label);
  const stuck = (partial || kind === 'permission') && !labels.some(isRefusal);
  return stuck ? [...labels, CANCEL] : labels;
}

export function isRefusal(label: string): boolean {
  return REFUSAL.test(label);
}

export function describeAnswer({ choice, ticked }: Answered): string {
  if (ticked === undefined) return choice === '' ? 'Typed it.' : `Chose "${choice}".`;
  return `${ticked ? 'Ticked' : 'Unticked'} "${choice}". Nothing is sent until the question is submitted.`;
}

export function numbered(labels: readonly string[], first = 1): string[] {
  return labels.map((label, index) => `${first + index}. ${label}`);
}

/** Works out what a reply means in this dialog, or says why it means nothing. */
export function pickFor(name: string, dialog: Dialog, { label, text }: Reply): Pick {
  const { field, choices } = dialog;
  const labels = offeredChoices(dialog);
  if (text !== undefined && (plainText(text) !== text || /[\n\t]/.test(text) || (text.trim() === '' && !field?.line)))
    throw new DroverError('usage', '--text takes one line of plain text. Nothing was pressed.');
  if (text !== undefined && !field)
    throw new DroverError('usage', 'this dialog takes no text.', `Answer it, and then: drover send ${name} TEXT`);
  if (label !== undefined && labels.length === 0) {
    if (field)
      throw new DroverError('usage', 'this dialog has no choices.', `Type at it: drover answer ${name} --text TEXT`);
    throw new DroverError('failed', "drover cannot read this dialog's choices.", attachHint(name));
  }
  const at = label === undefined ? (field?.choice ?? null) : findChoice(labels, label, dialog.first ?? 1);
  const picked = at === null ? '' : (labels[at] ?? '');
  if (dialog.partial && !isRefusal(picked)) {
    throw new DroverError(
      'refused',
      `drover cannot see all that agent "${name}" asks, so it can only refuse. Nothing was pressed.`,
      `Refuse it: drover answer ${name} ${(dialog.first ?? 1) + labels.findIndex(isRefusal)}`,
      attachHint(name),
    );
  }
  if (text !== undefined && at !== field?.choice)
    throw new DroverError('usage', `"${picked}" takes no text. "${labels[field?.choice ?? 0]}" does.`);
  if (text === undefined && at === field?.choice && !field.optional)
    throw new DroverError('usage', `"${picked}" needs text.`, `Give it: drover answer ${name} --text TEXT`);
  return { label: picked, index: at !== null && at < choices.length ? at : null, text };
}

/** The whole label, its number, or a start that only one label has. "Yes" never picks "Yes, and don't ask again". */
function findChoice(labels: readonly string[], given: string, first: number): number {
  const fold = (text: string): string => oneLine(text).toLowerCase().replaceAll('’', "'");
  const wanted = fold(given);
  const where = (test: (label: string, number: number) => boolean): number[] =>
    labels.flatMap((label, index) => (test(fold(label), first + index) ? [index] : []));
  const fitting = [
    where((label) => label === wanted),
    where((label) => withoutBox(label) === wanted),
    where(
      (label, number) => label.startsWith(wanted) || withoutBox(label).startsWith(wanted) || String(number) === wanted,
    ),
  ];
  const [match, ...others] = fitting.find(({ length }) => length > 0) ?? [];
  if (match !== undefined && others.length === 0 && wanted !== '') return match;
  const problem = match === undefined ? 'is not a choice' : 'fits more than one choice';
  throw new DroverError('usage', `${JSON.stringify(given)} ${problem}. The choices are:`, ...numbered(labels, first));
}

/**
 * Whether the dialog holds these very words, so that `sleep 3` is not found in `sleep 30`. A space may stand for a line
 * break only where the text is the screen's, which wraps.
 */
export function holds({ text, drawn }: Dialog, words: string): boolean {
  const wrapped = drawn === undefined && words === oneLine(words);
  const pattern = wrapped ? escapeRegExp(words).replaceAll(' ', '(?: | *\\n\\s*)') : escapeRegExp(words);
  const before = /^\s/.test(words) ? '(?<![ \\t])' : /^\w/.test(words) ? '(?<!\\w|\\d\\.)' : '';
  const after = /\w$/.test(words) ? '(?!\\w|\\.\\d)' : '';
  return new RegExp(before + pattern + after).test(text);
}

export function attachHint(name: string): string {
  return `Answer it yourself: drover attach ${name}`;
}
