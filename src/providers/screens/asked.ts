import type { Question } from './layout.ts';
import { hasText, indentOf, type Row, sliceRow, textOf, withoutEdge } from './rows.ts';

type Asked = Pick<Question, 'text' | 'command'>;

const BORDER = /^\s*[\u2500-\u259f]{3,}$/;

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

/** The rows inside a box drawn with `│`, without its sides. */
export function unboxed(rows: readonly Row[]): Row[] {
  return rows.map((row) => (/^\s*│/.test(row.text) ? sliceRow(withoutEdge(row, '│'), indentOf(row) + 1) : row));
}

export function widthOf(rows: readonly Row[]): number {
  return rows.reduce((widest, row) => Math.max(widest, row.text.length), 0);
}
