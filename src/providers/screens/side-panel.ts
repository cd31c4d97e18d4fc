import { RULE } from './layout.ts';
import { hasText, type Row, sliceRow } from './rows.ts';

/** Further left, a `│` is a gutter or the side of a box. */
const LEAST_COLUMN = 30;
const LEAST_ROWS = 6;

/**
 * The screen without a panel on its right. A line of `│` sets one off, from the top row to the composer or the bottom.
 * A table in a reply never reaches that far.
 */
export function withoutSidePanel(rows: readonly Row[]): readonly Row[] {
  const top = rows[0]?.text ?? '';
  if (!top.includes('│', LEAST_COLUMN / 2)) return rows;
  const rule = rows.findIndex((row) => RULE.test(row.text) && !row.text.includes('│'));
  const beside = rows.slice(0, rule < 0 ? rows.findLastIndex(hasText) + 1 : rule);
  if (beside.length < LEAST_ROWS) return rows;
  // The last row holds nothing that a model wrote.
  const column = beside.at(-1)?.text.indexOf('│', LEAST_COLUMN) ?? -1;
  const edges = beside.map((row) => edgeNear(row.text, column));
  if (column < 0 || edges.includes(-1)) return rows;
  return rows.map((row, index) => (index < beside.length ? sliceRow(row, 0, edges[index]) : row));
}

/** The index of the `│` in that column. Each character before it that may not be one cell wide can shift it by one. */
function edgeNear(text: string, column: number): number {
  let best = -1;
  let slack = 0;
  for (let index = 0; index < text.length; index++) {
    const distance = Math.abs(index - column);
    if (text[index] === '│' && distance <= slack && (best < 0 || distance < Math.abs(best - column))) best = index;
    if (text.charCodeAt(index) > 0x2ff) slack++;
  }
  return best;
}
