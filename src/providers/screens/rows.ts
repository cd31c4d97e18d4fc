import { applyCodes, PLAIN, type Style } from './styles.ts';

/** One row of a screen. `text` has no trailing spaces, and each span lasts until the next one starts. */
export interface Row {
  text: string;
  spans: readonly { start: number; style: Style }[];
}

const CONTROL =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what a capture is made of
  /\x1b\[([\d;:]*)m|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
const WIDE = /[\p{Emoji_Presentation}\p{Script=Han}\u3000-\u30ff\uac00-\ud7a3\uff01-\uff60]/u;

/** Splits a capture into rows. tmux writes only changes of style, so a style carries over from row to row. */
export function parseRows(ansi: string): Row[] {
  let style = PLAIN;
  return ansi.split('\n').map((line) => {
    const spans = [{ start: 0, style }];
    let text = '';
    let read = 0;
    for (const control of line.matchAll(CONTROL)) {
      text += line.slice(read, control.index);
      read = control.index + control[0].length;
      if (control[1] === undefined) continue;
      style = applyCodes(style, control[1]);
      if (spans.at(-1)?.start === text.length) spans.pop();
      spans.push({ start: text.length, style });
    }
    return { text: (text + line.slice(read)).trimEnd(), spans };
  });
}

export function plainRow(text: string): Row {
  return { text, spans: [] };
}

export function styleAt(row: Row, index: number): Style {
  return row.spans.findLast((span) => span.start <= index)?.style ?? PLAIN;
}

/** The row's text, with spaces in place of whatever fails the test. */
export function textWhere(row: Row, test: (style: Style) => boolean): string {
  if (row.spans.length === 0) return test(PLAIN) ? row.text : '';
  const parts = row.spans.map((span, index) => {
    const part = row.text.slice(span.start, row.spans[index + 1]?.start);
    return test(span.style) ? part : ' '.repeat(part.length);
  });
  return parts.join('').trimEnd();
}

export function sliceRow(row: Row, from: number, to?: number): Row {
  const later = row.spans.filter((span) => span.start > from);
  return {
    text: row.text.slice(from, to).trimEnd(),
    spans: [
      { start: 0, style: styleAt(row, from) },
      ...later.map(({ start, style }) => ({ start: start - from, style })),
    ],
  };
}

/** The part of a row left of a screen column, which is not an index once the row has wide characters. */
export function leftOf(row: Row, column: number): Row {
  if (!WIDE.test(row.text)) return { ...row, text: row.text.slice(0, column).trimEnd() };
  let index = 0;
  let cells = 0;
  for (const character of row.text) {
    cells += WIDE.test(character) ? 2 : 1;
    if (cells > column) break;
    index += character.length;
  }
  return sliceRow(row, 0, index);
}

/** The two sides of a line of `│` that runs down the whole screen; null with no such line. */
export function splitInTwo(rows: readonly Row[]): [left: Row[], right: Row[]] | null {
  const column = rows.findLast(hasText)?.text.indexOf('│') ?? -1;
  if (column < 1) return null;
  const edges = rows.map((row) => (hasText(row) ? edgeNear(row.text, column) : 0));
  if (edges.includes(-1)) return null;
  return [
    rows.map((row, at) => sliceRow(row, 0, edges[at])),
    rows.map((row, at) => sliceRow(row, (edges[at] ?? 0) + 1)),
  ];
}

/** The index of the `│` in that column. Each character before it that may not be one cell wide can shift it by one. */
export function edgeNear(text: string, column: number): number {
  let best = -1;
  let slack = 0;
  for (let index = 0; index < text.length; index++) {
    const distance = Math.abs(index - column);
    if (text[index] === '│' && distance <= slack && (best < 0 || distance < Math.abs(best - column))) best = index;
    if (text.charCodeAt(index) > 0x2ff) slack++;
  }
  return best;
}

/** The row without a border or scrollbar that `edge` finds at its end. */
export function withoutEdge(row: Row, edge: string): Row {
  return row.text.endsWith(edge) ? { ...row, text: row.text.slice(0, -edge.length).trimEnd() } : row;
}

export function indentOf(row: Row): number {
  return row.text.length - row.text.trimStart().length;
}

export function hasText(row: Row): boolean {
  return row.text !== '';
}

/** The index of the last row before `end` that matches; -1 when none does. */
export function lastMatch(rows: readonly Row[], pattern: RegExp, end = rows.length): number {
  return rows.findLastIndex((row, index) => index < end && pattern.test(row.text));
}

/** The last matching row and all that follow it; nothing when no row matches. */
export function fromLast(rows: readonly Row[], pattern: RegExp): Row[] {
  const start = lastMatch(rows, pattern);
  return start < 0 ? [] : rows.slice(start);
}

/** The last rows that hold text. */
export function lastRows(rows: readonly Row[], count: number): Row[] {
  return rows.filter(hasText).slice(-count);
}

/** The last unbroken rows that hold text. */
export function lastParagraph(rows: readonly Row[]): Row[] {
  const end = rows.findLastIndex(hasText) + 1;
  return rows.slice(lastMatch(rows, /^$/, end) + 1, end);
}

export function textOf(rows: readonly Row[]): string {
  return rows.map((row) => row.text).join('\n');
}
