import type { Question } from './layout.ts';
import { lastMatch, plainRow, type Row } from './rows.ts';

// A question with several answers has a box before each choice, and a button that sends those that are ticked.

const BOX = /^\[([ x✔✓])\] /;
const BOXED_ROW = /^[\s❯]*(\d)\. \[.\] /;
const BUTTON_ROW = /^( *[❯ ] ) {3}(Submit|Next)$/;

/** Undefined for a label with no box. */
export function isTicked(label: string): boolean | undefined {
  const mark = BOX.exec(label)?.[1];
  return mark === undefined ? undefined : mark !== ' ';
}

export function withoutBox(label: string): string {
  return label.replace(BOX, '');
}

/** Reads a dialog of Claude Code's with `read`. Under boxes, its button has no number, and is made the last choice. */
export function readWithButton(rows: readonly Row[], read: (rows: readonly Row[]) => Question): Question {
  const [button, last] = [lastMatch(rows, BUTTON_ROW), lastMatch(rows, BOXED_ROW)];
  if (last < 0 || button < last || lastMatch(rows, /^[\s❯]{0,5}\d\. /) > last) return read(rows);
  const number = Number(BOXED_ROW.exec(rows[last]?.text ?? '')?.[1]) + 1;
  const question = read(rows.with(button, plainRow(rows[button]?.text.replace(BUTTON_ROW, `$1${number}. $2`) ?? '')));
  return {
    ...question,
    // The heading marks a question as answered at its first tick, and it is still the same question.
    text: question.text.replace(/^.*\bAsk .*$/m, (heading) => heading.replaceAll(' ✔', '')),
    // The last box takes text. Ctrl-U clears what was typed there before.
    field: { choice: question.choices.length - 2, opens: 'C-u' },
  };
}
