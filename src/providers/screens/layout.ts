import type { Dialog } from './reading.ts';
import { hasText, indentOf, lastMatch, type Row, sliceRow, styleAt, textOf, textWhere, withoutEdge } from './rows.ts';
import { hasStyle, type StyleName } from './styles.ts';

/** A screen cut into its parts. Finding them is a program's own business; judging them is left to rules. */
export interface Layout {
  /** What has been said and done, above the live parts. */
  transcript: readonly Row[];
  /** The newest thing in the transcript. Anything above it is history. */
  entry: readonly Row[];
  /** The live rows above the composer, where a spinner goes. */
  status: readonly Row[];
  composer: Composer | null;
  footer: readonly Row[];
  dialog: Question | null;
  /** The title of a panel that floats over the rest. */
  panel?: string;
}

export interface Composer {
  /** What shows the input mode, usually a mark such as `>`. */
  prompt: Row;
  text: string;
}

/** A dialog before a rule has named its kind. */
export type Question = Omit<Dialog, 'kind'>;

export const NO_PARTS: Layout = { transcript: [], entry: [], status: [], composer: null, footer: [], dialog: null };

/** A floating panel has the keys, and what shows around it is cut off anywhere, so nothing else is read. */
export function underPanel(title: string): Layout {
  return { ...NO_PARTS, panel: title, dialog: { text: title, choices: [], layout: 'column' } };
}

/** A line from the left margin, perhaps with a label in it. What people and models write is always indented. */
export const RULE = /^─(?:─{2,}|─* .* ─+)$/;

/** A draft too tall for its box has lost its prompt, and the rule above says so. */
const SCROLLED = /^─+ ↑ \d+ more /;

/** A gap in a rule, where something floats over it. A label has one space on each side. */
const COVERED = /─ {2}| {2}─/;

interface RuledComposer {
  above: Row[];
  composer: Composer;
  footer: Row[];
}

type Asked = Pick<Question, 'text' | 'command'>;

const BORDER = /^\s*[\u2500-\u259f]{3,}$/;

/** Finds a composer between the last two rules, whose first row starts with a two-column prompt. */
export function ruledComposer(rows: readonly Row[], prompt: RegExp, ghost: StyleName = 'dim'): RuledComposer | null {
  const bottom = lastMatch(rows, RULE);
  const top = lastMatch(rows, RULE, bottom);
  const inside = rows.slice(top + 1, bottom);
  const [first, ...rest] = inside;
  if (top < 0 || !first || rest.some((row) => /^ ?\S/.test(row.text))) return null;
  if ([top, bottom].some((edge) => COVERED.test(rows[edge]?.text ?? ''))) return null;
  if (!prompt.test(first.text) && !SCROLLED.test(rows[top]?.text ?? '')) return null;
  const typed = inside.map((row) => sliceRow(row, 2));
  const text = typedText(typed, ghost);
  return {
    above: rows.slice(0, top),
    composer: { prompt: sliceRow(first, 0, 2), text },
    footer: rows.slice(bottom + 1),
  };
}

/** What was typed into these rows, leaving out placeholders and suggestions, which have the `ghost` style. */
export function typedText(rows: readonly Row[], ghost: StyleName): string {
  const solid = rows
    .map((row) => textWhere(row, (style) => !hasStyle(style, ghost)))
    .join('\n')
    .trimEnd();
  const [first] = rows;
  if (solid === '' || !first) return '';
  // A drawn cursor takes the ghost style off the first letter.
  const onlyCursor = [...solid].length === 1 && styleAt(first, 0).reverse;
  if (onlyCursor && textOf(rows).trimEnd() !== solid) return '';
  return solid;
}

/** A dialog's words as they are drawn, without the borders and the margin around them. */
export function askedText(rows: readonly Row[]): string {
  const widest = widthOf(rows);
  const isBorder = (row: Row | undefined): boolean =>
    BORDER.test(row?.text ?? '') && widthOf([row as Row]) > widest - 4;
  const inside = rows.filter((row, index) => !isBorder(row) && (hasText(row) || !isBorder(rows[index + 1])));
  const margin = inside.filter(hasText).reduce((least, row) => Math.min(least, indentOf(row)), widest);
  const lines = inside.map((row) => row.text.slice(margin));
  return lines.slice(lines.findIndex(Boolean), lines.findLastIndex(Boolean) + 1).join('\n');
}

/** The words of a dialog that draws a shell command between others. Nothing is taken out of the command. */
export function askedAround(before: readonly Row[], command: readonly Row[], after: readonly Row[], mark = ''): Asked {
  const [head, own, tail] = [askedText(before), textOf(command).trimEnd(), askedText(after)];
  const lead = `${head && `${head}\n`}${mark}`;
  return {
    text: `${lead}${own}${tail && `\n${tail}`}`,
    command: { start: lead.length, end: lead.length + own.length },
  };
}

/** The words of a dialog with an inner box, whose top may be out of sight. `isCommand` says what the box holds. */
export function askedWithBox(rows: readonly Row[], isCommand: boolean): Asked {
  const isSide = (row: Row): boolean => /^ ?│/.test(row.text);
  const [top, end] = [rows.findIndex(isSide), rows.findLastIndex(isSide) + 1];
  if (top < 0) return { text: askedText(rows) };
  const inside = unboxed(rows.slice(top, end)).map((row) => sliceRow(row, 1));
  const asked = askedAround(rows.slice(0, top), inside, rows.slice(end));
  return isCommand ? asked : { text: asked.text };
}

/** The same text with no indentation and no blank lines, for patterns to search. */
export function flattened(text: string): string {
  const lines = text.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).join('\n');
}

/** The rows without the last box whose top edge, or first row, matches. */
export function withoutBoxTitled(rows: readonly Row[], title: RegExp): readonly Row[] {
  const top = lastMatch(rows, /^ *╭/, lastMatch(rows, title) + 1);
  const end = rows.findIndex((row, index) => index > top && !/^ *│/.test(row.text));
  return top >= 0 && /^ *╰/.test(rows[end]?.text ?? '') ? rows.toSpliced(top, end - top + 1) : rows;
}

/** The rows inside a box drawn with `│`, without its sides. */
export function unboxed(rows: readonly Row[]): Row[] {
  return rows.map((row) => (/^\s*│/.test(row.text) ? sliceRow(withoutEdge(row, '│'), indentOf(row) + 1) : row));
}

export function widthOf(rows: readonly Row[]): number {
  return rows.reduce((widest, row) => Math.max(widest, row.text.length), 0);
}
