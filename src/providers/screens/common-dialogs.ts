import type { Question } from './layout.ts';
import { askedText, findMenu, unboxed, widthOf } from './menu.ts';
import { hasText, lastMatch, type Row } from './rows.ts';

/** How many rows with text may follow a question, or a menu, that is still waiting. */
const AFTER_QUESTION = 2;
const AFTER_MENU = 6;
const CONTEXT_ROWS = 6;

const QUESTION = new RegExp(
  [
    /\by(?:es)? ?\/ ?no?\b[^\])]{0,30}[\])]?\s*(?:\[\w+\]|\(\w+\))?[\s?:>›]*$/,
    /\[y(?:,[\w?/])+\]\W*$|\(y\)es\b.*\(n\)o\b.*[:?\])]$|\(y or n\)\W*$|\(y(?:es)?\)[\s?:]*$|\? \[(?:y|n|yes|no)\]:?$/,
    /\b(?:password|passphrase|passcode|pin|username|api key|token|(?:verification|one-time) code)\b[^:]{0,80}:[\s*•]*$/,
    /\b(?:press|hit) (?:\W?(?:enter|return)\b|any key)|^--more--|^\(end\)$/,
    /\benter(?: to |:| )(?:confirm|select|continue|accept|submit)\b|↑\/?↓|\barrow keys\b|\d\/\d:select|⇆ select/,
    /^\W*(?:do you (?:want|trust|wish)|are you sure|would you like to|(?:proceed|continue|overwrite|allow|approve)\b).*\?$/,
    /\b(?:choice|selection|option|number)\b[^:]{0,20}:$/,
  ]
    .map((part) => part.source)
    .join('|'),
  'i',
);

/** Finds a dialog of a common shape near the bottom of any program's screen. `bottom` is its last row. */
export function commonDialog(screen: readonly Row[]): { dialog: Question; bottom: number } | null {
  const rows = unboxed(screen);
  const textAfter = (index: number): number =>
    rows.slice(index + 1).filter((row) => /[\p{L}\d>$]/u.test(row.text)).length;
  const textUpTo = (end: number): string => askedText(rows.slice(0, end).filter(hasText).slice(-CONTEXT_ROWS));
  const menu = findMenu(rows, widthOf(screen));
  if (menu && menu.choices.length > 1 && menu.choices.some((choice) => choice.selected)) {
    // A bullet or a prompt with a wrapped line has the shape of a menu too.
    const plainMenu = rows.slice(menu.top, menu.bottom + 1).some((row) => /^\s*[❯›▶▸]|^\W*\d+[.)]/.test(row.text));
    const sure = plainMenu || /[?:]$/.test(textUpTo(menu.top));
    if (sure && textAfter(menu.bottom) <= AFTER_MENU) {
      return { dialog: { text: textUpTo(menu.top), choices: menu.choices, layout: 'column' }, bottom: menu.bottom };
    }
  }
  const start = Math.max(0, rows.findLastIndex(hasText) - 2 * CONTEXT_ROWS);
  const found = lastMatch(rows.slice(start), QUESTION);
  if (found < 0 || textAfter(start + found) > AFTER_QUESTION) return null;
  return { dialog: { text: textUpTo(start + found + 1), choices: [], layout: 'column' }, bottom: start + found };
}
