import { askedText, type Question } from './layout.ts';
import type { Dialog } from './reading.ts';
import { hasText, indentOf, lastMatch, type Row, styleAt } from './rows.ts';
import { hasStyle, type Style } from './styles.ts';

type Choice = Dialog['choices'][number];

interface Menu {
  /** The index of the first choice's row. */
  top: number;
  /** The index of the last choice's row. */
  bottom: number;
  choices: Choice[];
  /** The first choice's number, where they have numbers and it is not 1. */
  first?: number;
}

const NUMBERED = /^(\s*(?:([❯›>●▶▸→])|[↑↓])?\s*)(\d{1,2})[.)]\s+(?=\S)/;
const MARKED = /^\s*[❯›>●▶▸→] +(?=\S)/;

/**
 * Reads a dialog that ends in a list of choices. `width` is how long a row can be before it wraps, and `read` takes
 * the rows above the list.
 */
export function readQuestion(
  rows: readonly Row[],
  width: number,
  read = (asked: readonly Row[]): Omit<Question, 'choices' | 'layout'> => ({ text: askedText(asked) }),
): Question {
  const menu = findMenu(rows, width);
  return { ...read(rows.slice(0, menu?.top)), first: menu?.first, choices: menu?.choices ?? [], layout: 'column' };
}

/** The menu in these rows. A numbered list with no mark of its own loses to a marked row below it. */
export function findMenu(rows: readonly Row[], width: number): Menu | null {
  const numbered = numberedMenu(rows, width);
  const marked = lastMatch(rows, MARKED);
  if (numbered && marked <= numbered.bottom) return numbered;
  const plain = markedMenu(rows, marked, width);
  // A note that starts with `>` is a menu of one.
  return numbered?.choices.some((choice) => choice.selected) && plain?.choices.length === 1 ? numbered : plain;
}

/** Counts down from the last numbered row, so that a list in the dialog's own text is not taken for choices. */
function numberedMenu(rows: readonly Row[], width: number): Menu | null {
  const items = rows.flatMap((row, index) => {
    const match = NUMBERED.exec(row.text);
    if (!match) return [];
    const [prefix, lead = '', mark, digits = ''] = match;
    return [{ index, number: Number(digits), dot: lead.length + digits.length, start: prefix.length, mark }];
  });
  // A description under a choice may be numbered too, but it is indented further than the marked row.
  const dot = (items.findLast((item) => item.mark) ?? items.at(-1))?.dot ?? 0;
  const run: typeof items = [];
  for (const item of items.filter((each) => Math.abs(each.dot - dot) <= 1).reverse()) {
    if (run[0] && item.number !== run[0].number - 1) break;
    run.unshift(item);
  }
  const [first] = run;
  const last = run.at(-1);
  if (!first || !last) return null;
  const choices = run.map((item, position) => ({
    ...wordsOf(rows.slice(item.index, run[position + 1]?.index), item.start, width),
    selected: item.mark !== undefined,
  }));
  return { top: first.index, bottom: last.index, choices, first: first.number === 1 ? undefined : first.number };
}

/** Without numbers, the choices are the unbroken rows that line up with the marked one. */
function markedMenu(rows: readonly Row[], marked: number, width: number): Menu | null {
  const start = MARKED.exec(rows[marked]?.text ?? '')?.[0].length;
  if (start === undefined) return null;
  const outside = (row: Row, index: number): boolean => index !== marked && (!hasText(row) || indentOf(row) < start);
  const top = rows.findLastIndex((row, index) => index < marked && outside(row, index)) + 1;
  const after = rows.findIndex((row, index) => index > marked && outside(row, index));
  const block = rows.slice(top, after < 0 ? undefined : after);
  const starts = block.flatMap((row, index) => {
    const previous = block[index - 1];
    const own = top + index === marked || (indentOf(row) === start && !(previous && wraps(previous, row, width)));
    return own ? [index] : [];
  });
  const choices = starts.map((index, position) => ({
    ...wordsOf(block.slice(index, starts[position + 1]), start, width),
    selected: top + index === marked,
  }));
  return { top, bottom: top + block.length - 1, choices };
}

/** Joins a label's wrapped rows, and sets apart a description beside or under it. */
function wordsOf(rows: readonly Row[], start: number, width: number): Omit<Choice, 'selected'> {
  let words = rows[0]?.text.slice(start) ?? '';
  for (const [index, row] of rows.slice(1).entries()) {
    const previous = rows[index];
    if (!previous || !hasText(row) || indentOf(row) < start - 1) break;
    words += `${wraps(previous, row, width) ? ' ' : '  '}${row.text.trim()}`;
  }
  const [label = '', ...rest] = words.split(/\s{2,}/);
  return { label, ...(rest.length > 0 && { description: rest.join(' ') }) };
}

/** A row goes on from the one above when its first word had no room there and it is not a fainter description. */
function wraps(previous: Row, row: Row, width: number): boolean {
  const word = row.text.trim().split(' ')[0] ?? '';
  const fainter = isFaint(styleAt(row, indentOf(row))) && !isFaint(styleAt(previous, previous.text.length - 1));
  return previous.text.length + 1 + word.length > width - 6 && !fainter;
}

function isFaint(style: Style): boolean {
  return style.dim || hasStyle(style, 'gray');
}
