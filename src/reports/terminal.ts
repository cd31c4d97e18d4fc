import { styleText } from 'node:util';
import type { Tone } from './activity.ts';

/** How text is laid out for one terminal. */
export interface Terminal {
  width: number;
  colored: boolean;
  paint(style: Tone | 'bold' | 'dim' | 'inverse' | 'command', text: string): string;
}

/** Only the terminal's own sixteen colours, which its theme keeps readable. */
const STYLES = {
  bold: 'bold',
  dim: 'dim',
  inverse: 'inverse',
  command: 'cyan',
  working: 'blueBright',
  done: 'green',
  idle: 'reset',
  capped: 'magentaBright',
  blocked: 'yellow',
  trouble: 'red',
  unwatched: 'dim',
  off: 'dim',
} as const;

export function terminalOf(stream: { isTTY?: boolean; columns?: number }, env = process.env): Terminal {
  const colored = !env.NO_COLOR && (env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stream.isTTY && env.TERM !== 'dumb');
  return {
    width: Math.max(40, stream.columns || 80),
    colored: Boolean(colored),
    paint: (style, text) => (colored && text !== '' ? styleText(STYLES[style], text, { validateStream: false }) : text),
  };
}

/** Loading string-width adds a tenth to the time of `status`, and the usual text has no need of it. */
export function widthOf(text: string): number {
  if (/^[ -~·…]*$/.test(text)) return text.length;
  return (require('string-width') as typeof import('string-width')).default(text);
}

/** Plain text, cut to at most `width` columns. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  return width < 1 ? '' : `${head(text, width - 1).trimEnd()}…`;
}

/** A name, cut in the middle: it is their ends that tell a team's members apart. */
export function clipName(name: string, width: number): string {
  const tail = Math.min(8, Math.floor(width / 2));
  return name.length <= width ? name : `${name.slice(0, width - tail - 1)}…${name.slice(-tail)}`;
}

/** Plain text of exactly `width` columns. */
export function padTo(text: string, width: number, align: 'left' | 'right' = 'left'): string {
  const clipped = clip(text, width);
  const space = ' '.repeat(Math.max(0, width - widthOf(clipped)));
  return align === 'left' ? clipped + space : space + clipped;
}

/** The widths of a table's columns, which are two apart. The first is cut, down to 8, if they do not all fit. */
export function columnWidths(rows: readonly (readonly string[])[], width: number): number[] {
  const widest = (column: number): number => rows.reduce((most, row) => Math.max(most, widthOf(row[column] ?? '')), 0);
  const [first = 0, ...others] = (rows[0] ?? []).map((_, column) => widest(column));
  const room = others.reduce((left, each) => left - each - 2, width - 2);
  return [Math.min(first, Math.max(8, room)), ...others];
}

/** Plain text broken into lines at spaces, and inside a word only when it is longer than a line. */
export function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let rest = text;
  do {
    const [row = ''] = fold(rest, width, 'at spaces');
    lines.push(row.trimEnd());
    rest = rest.slice(row.length).trimStart();
  } while (rest !== '');
  return lines;
}

/** One line as rows of at most `width` columns, which joined give it back exactly. */
export function* fold(line: string, width: number, where: 'at spaces' | 'anywhere'): Generator<string> {
  let [row, cells] = ['', 0];
  for (const character of line) {
    const needed = widthOf(character);
    if (cells + needed > width && row !== '') {
      const space = where === 'at spaces' && character !== ' ' ? row.lastIndexOf(' ') : -1;
      const end = space > 0 ? space + 1 : row.length;
      yield row.slice(0, end);
      row = row.slice(end);
      cells = widthOf(row);
    }
    row += character;
    cells += needed;
  }
  yield row;
}

function head(text: string, width: number): string {
  let kept = '';
  for (const character of text) {
    if (widthOf(kept + character) > width) break;
    kept += character;
  }
  return kept;
}
