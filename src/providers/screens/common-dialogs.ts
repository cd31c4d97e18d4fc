import { withoutTimers } from './content.ts';
import { askedText, type Question, unboxed, widthOf } from './layout.ts';
import { findMenu } from './menu.ts';
import { hasText, lastMatch, lastRows, type Row, textOf, withoutEdge } from './rows.ts';

/** How many rows with text may follow a question, or a menu, that is still waiting. */
const AFTER_QUESTION = 2;
const AFTER_MENU = 6;
const CONTEXT_ROWS = 6;

const TRUST = /\bdo you trust\b|\btrust this (?:folder|directory|workspace)\?/i;
const RADIO_BUTTON = /\([●○•*]\) \S|^\s*[◯◉] \S/;
/** Questions that are answered by typing a line. */
const LINE_PROMPT = anyOf(
  /\by(?:es)? ?\/ ?no?\b[^\])]{0,30}[\])]?\s*(?:\[\w+\]|\(\w+\))?[\s?:>›]*$/,
  /\[y(?:,[\w?/])+\]\W*$|\(y\)es\b.*\(n\)o\b.*[:?\])]$|\(y or n\)\W*$|\(y(?:es)?\)[\s?:]*$|\? \[(?:y|n|yes|no)\]:?$/,
  /\b(?:password|passphrase|passcode|pin|username|api key|token|(?:verification|one-time) code)\b[^:]{0,80}:[\s*•]*$/,
  /^\W*(?:do you (?:want|wish)|are you sure|would you like to|(?:proceed|continue|overwrite|allow|approve)\b).*\?$/,
  /\b(?:choice|selection|option|number)\b[^:]{0,20}:$/,
);
const QUESTION = anyOf(
  LINE_PROMPT,
  /\b(?:press|hit) (?:\W?(?:enter|return)\b|any key)|^--more--|^\(end\)$/,
  /\benter(?: to |:| )(?:confirm|select|continue|accept|submit)\b|· esc to cancel$|\bto answer · |\br to retry\b|↑\/?↓|\barrow keys\b|\d\/\d:select|⇆ select/,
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
  const { top, bottom, choices, first } = menu;
  const asked = askedUpTo(rows, top);
  const own = textOf(rows.slice(top, bottom + 1));
  // A bullet, or a past prompt with a result under it, has the shape of a menu too.
  const pointer = /^\s*[❯›▶▸]/m.test(own) && choices.every(({ label }) => /^[\p{L}\d([]/u.test(label));
  const sure = /^\W*\d+[.)]/.test(own) || pointer || /[?:]$/.test(asked.text);
  return sure && choices.some((choice) => choice.selected)
    ? { dialog: { ...asked, first, choices, layout: 'column' }, bottom }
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
    const bottom = start + found;
    const typed = bottom === rows.findLastIndex(hasText) && LINE_PROMPT.test(rows[bottom]?.text ?? '');
    const field = typed && { field: { choice: null, line: true } };
    return { dialog: { ...askedUpTo(rows, bottom + 1), ...field, choices: [], layout: 'column' }, bottom };
  }
  return null;
}

function textRowsAfter(rows: readonly Row[], index: number): number {
  return rows.slice(index + 1).filter((row) => /[\p{L}\d>$]/u.test(row.text)).length;
}

/**
 * Nothing marks where such a dialog starts, so it is the last few rows, from the start of their paragraph. The rows
 * above may belong to it too, and so they tell it from the next.
 */
function askedUpTo(rows: readonly Row[], end: number): Pick<Question, 'text' | 'opening'> {
  const above = rows.slice(0, end);
  const near = above.indexOf(lastRows(above, CONTEXT_ROWS)[0] as Row);
  const top = lastMatch(above, /^[\s\u2500-\u259f]*$/, near) + 1;
  return { text: askedText(above.slice(top)), opening: withoutTimers(textOf(above.slice(0, top))) };
}

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}
