import { flattened, type Layout } from './layout.ts';
import type { Capture } from './reading.ts';
import { lastRows, plainRow, type Row, textWhere } from './rows.ts';
import { hasStyle, type StyleName } from './styles.ts';

export const REGIONS = [
  'screen',
  'bottom',
  'entry',
  'status',
  'prompt',
  'composer',
  'footer',
  'dialog',
  'choices',
  'panel',
  'title',
  'cursor',
] as const;

export type Region = (typeof REGIONS)[number];

/** A test of one region. It fails when the screen has no such region. */
export interface Match {
  region: Region;
  /** Left out, the region only has to exist. */
  pattern?: RegExp;
  /** Only text in this style is searched. */
  style?: StyleName;
}

export interface Screen {
  capture: Capture;
  rows: readonly Row[];
  layout: Layout;
}

const BOTTOM_ROWS = 8;

/** The rows of text that the test matched; null when it fails. */
export function search(screen: Screen, { region, pattern, style }: Match): string | null {
  const rows = rowsOf(screen, region);
  if (rows.length === 0) return null;
  const lines = rows.map((row) => (style ? textWhere(row, (each) => hasStyle(each, style)) : row.text));
  for (const text of region === 'entry' ? unwrapped(lines) : [lines.join('\n')]) {
    if (!pattern) return text.trim();
    const found = pattern.exec(text);
    if (!found) continue;
    const end = text.indexOf('\n', found.index + found[0].length);
    return text.slice(text.lastIndexOf('\n', found.index) + 1, end < 0 ? undefined : end).trim();
  }
  return null;
}

export function rowsOf({ capture, rows, layout }: Screen, region: Region): readonly Row[] {
  switch (region) {
    case 'screen':
      return rows;
    case 'bottom':
      return lastRows(rows, BOTTOM_ROWS);
    case 'entry':
    case 'status':
    case 'footer':
      return layout[region];
    case 'prompt':
      return layout.composer ? [layout.composer.prompt] : [];
    case 'composer':
      return asRows(layout.composer?.text);
    case 'dialog':
      return asRows(layout.dialog ? flattened(layout.dialog.text) : undefined);
    case 'choices':
      return layout.dialog?.choices.map((choice) => plainRow(choice.label)) ?? [];
    case 'panel':
      return asRows(layout.panel);
    case 'title':
      return asRows(capture.title);
    case 'cursor':
      return asRows(capture.cursor && (capture.cursor.visible ? 'visible' : 'hidden'));
  }
}

function asRows(text: string | undefined): Row[] {
  return text === undefined ? [] : [plainRow(text)];
}

/** An entry as one line. Nothing shows whether a row broke between words or inside one, so both are tried. */
function unwrapped(lines: readonly string[]): string[] {
  const parts = lines.map((line) => line.replace(/\s+/g, ' ').trim()).filter((line) => line !== '');
  return [parts.join(' '), parts.join('')];
}
