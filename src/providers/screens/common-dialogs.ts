import type { Question } from './layout.ts';
import { askedText, findMenu, unboxed, widthOf } from './menu.ts';
import { hasText, lastMatch, lastRows, type Row, textOf, withoutEdge } from './rows.ts';

/** How many rows with text may follow a question, or a menu, that is still waiting. */
const AFTER_QUESTION = 2;
const AFTER_MENU = 6;
const CONTEXT_ROWS = 6;

const TRUST = /\bdo you trust\b|\btrust this (?:folder|directory|workspace)\?/i;
const RADIO_BUTTON = /\([●○•*]\) \S|^\s*[◯◉] \S/;
const QUESTION = new RegExp(
  [
    /\by(?:es)? ?\/ ?no?\b[^\])]{0,30}[\])]?\s*(?:\[\w+\]|\(\w+\))?[\s?:>›]*$/,
    /\[y(?:,[\w?/])+\]\W*$|\(y\)es\b.*\(n\)o\b.*[:?\])]$|\(y or n\)\W*$|\(y(?:es)?\)[\s?:]*$|\? \[(?:y|n|yes|no)\]:?$/,
    /\b(?:password|passphrase|passcode|pin|username|api key|token|(?:verification|one-time) code)\b[^:]{0,80}:[\s*•]*$/,
    /\b(?:press|hit) (?:\W?(?:enter|return)\b|any key)|^--more--|^\(end\)$/,
    /\benter(?: to |:| )(?:confirm|select|continue|accept|submit)\b|· esc to cancel$|\bto answer · |\br to retry\b|↑\/?↓|\barrow keys\b|\d\/\d:select|⇆ select/,
    /^\W*(?:do you (?:want|wish)|are you sure|would you like to|(?:proceed|continue|overwrite|allow|approve)\b).*\?$/,
    /\b(?:choice|selection|option|number)\b[^:]{0,20}:$/,
  ]
    .map((part) => part.source)
    .join('|'),
  'i',
);

/** A dialog, and the index of its last row. */
interface Found {
  dialog: Question;
  bottom: number;
}

/** Finds a dialog of a common shape near the bottom of any program's screen. */
export function commonDialog(screen: readonly Row[]): Found | null {
  const rows = unboxed(screen).map((row) => withoutEdge(row, '┃'));
  // With no full-width line on screen, the longest row says nothing of where rows wrap.
  return menuDialog(rows, Math.max(widthOf(screen), 80)) ?? questionDialog(rows);
}

function menuDialog(rows: readonly Row[], width: number): Found | null {
  const menu = findMenu(rows, width);
  if (!menu || menu.choices.length < 2 || textRowsAfter(rows, menu.bottom) > AFTER_MENU) return null;
  const { top, bottom, choices } = menu;
  const text = textUpTo(rows, top);
  const own = textOf(rows.slice(top, bottom + 1));
  // A bullet, or a past prompt with a result under it, has the shape of a menu too.
  const pointer = /^\s*[❯›▶▸]/m.test(own) && choices.every(({ label }) => /^[\p{L}\d([]/u.test(label));
  const sure = /^\W*\d+[.)]/.test(own) || pointer || /[?:]$/.test(text);
  return sure && choices.some((choice) => choice.selected)
    ? { dialog: { text, choices, layout: 'column' }, bottom }
    : null;
}

function questionDialog(rows: readonly Row[]): Found | null {
  const start = Math.max(0, rows.findLastIndex(hasText) - 4 * CONTEXT_ROWS);
  const lowest = rows.slice(start);
  const reaches: [RegExp, number][] = [
    [QUESTION, AFTER_QUESTION],
    [TRUST, AFTER_MENU],
    [RADIO_BUTTON, AFTER_MENU],
  ];
  for (const [pattern, reach] of reaches) {
    const found = lastMatch(lowest, pattern);
    if (found < 0 || textRowsAfter(lowest, found) > reach) continue;
    return { dialog: { text: textUpTo(lowest, found + 1), choices: [], layout: 'column' }, bottom: start + found };
  }
  return null;
}

function textRowsAfter(rows: readonly Row[], index: number): number {
  return rows.slice(index + 1).filter((row) => /[\p{L}\d>$]/u.test(row.text)).length;
}

function textUpTo(rows: readonly Row[], end: number): string {
  return askedText(lastRows(rows.slice(0, end), CONTEXT_ROWS));
}
