import { ANY_DIALOG, BLANK, DRAFT, KEYS_ELSEWHERE, restingRules, wrapping } from './common-rules.ts';
import { askedAround, askedText, type Layout, NO_PARTS, type Question, ruledComposer, widthOf } from './layout.ts';
import { findMenu, readQuestion } from './menu.ts';
import {
  fromLast,
  hasText,
  indentOf,
  lastMatch,
  lastRows,
  plainRow,
  type Row,
  sliceRow,
  splitInTwo,
  styleAt,
  textOf,
} from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';

const PROMPT = /^[›!](?: |$)/;
/** An error's wrapped rows are in the margin too, so an entry is known by its mark. */
const ENTRY = /^[•◦›■] /;
const TIMED = /\((?:\d+[hm] )*\d+s(?: •|…|\))|\(\d[\dhm ]*…$/;
const QUEUE = /^• (?:Queued|Messages to be)/;
const MORE_LINES = /^ +\[… \d+ lines?\]/;
/** A draft that ends in a command or a mention. Its list of completions has a picker's hints, but it keeps the keys. */
const COMPLETING = /^\/\S*$|(?:^|\s)[@$]\S*$/;
const LABEL_COLUMN = 5;
const KEY_HINT = /\b(?:enter|esc)\b.* (?:confirm|continue|select|submit|cancel|back|skip|close)\b|\br retry\b/i;

export const codexScreen: ScreenReader = {
  layout,
  background: [{ region: 'status', pattern: /\d+ background terminals? running/ }],
  heading: /(?<=^\S )(?!Working|Reconnecting|Server is busy)[^(\n]+/,
  vim: { insert: { region: 'footer', pattern: / INSERT$|\besc twice to i/m } },
  rules: [
    BLANK,
    dialogRule('permission', { region: 'dialog', pattern: /^(?:Would you like to|Allow )/m }),
    dialogRule('question', { region: 'dialog', pattern: /^Question \d/m }),
    dialogRule('trust', {
      region: 'dialog',
      pattern: /^Trust this folder\?/m,
      and: { region: 'choices', pattern: /^Trust and continue/m },
    }),
    {
      name: 'model-offer',
      state: 'blocked',
      dialog: 'limit',
      region: 'dialog',
      pattern: wrapping(/^Approaching rate limits/m),
    },
    ANY_DIALOG,
    { name: 'title-action', state: 'blocked', region: 'title', pattern: /^\[ [!.] \] Action Required/ },
    KEYS_ELSEWHERE,
    // Under a row of tabs, the composer belongs to a side chat.
    { name: 'side-chat', state: 'unknown', region: 'screen', pattern: /^ \S.* × .*\+/ },
    { name: 'reconnecting', state: 'retrying', region: 'status', pattern: /^\S (?:Reconnecting|Server is busy)/m },
    { name: 'status-line', state: 'working', region: 'status', pattern: /^[•◦] /m },
    { name: 'interrupt-hint', state: 'working', region: 'footer', pattern: /\besc (?:twice )?to i|\btab to queue/ },
    {
      name: 'title-spinner',
      state: 'working',
      region: 'title',
      pattern: /^[\u2801-\u28ff] /,
      and: { region: 'composer' },
    },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /!/ },
    DRAFT,
    // The composer is drawn before the trust dialog. The model's row appears under it once that is past.
    { name: 'no-model-row', state: 'starting', region: 'footer', pattern: /^\s*(?:\? for shortcuts\s*)?$/ },
    ...restingRules({ region: 'entry', pattern: /^■ (?!Conversation interrupted)/ }),
  ],
};

/**
 * A wide pane can be split. Of two chats, only the one that has the keys draws rules around its composer. Anything else
 * on the right, such as a diff, can have the keys while the rules stay.
 */
function layout(rows: readonly Row[]): Layout {
  const [main, side] = splitInTwo(rows) ?? [];
  if (!main || !side) return chatLayout(rows);
  if (ruledComposer(side, PROMPT)) return NO_PARTS;
  if (ruledComposer(main, PROMPT)) {
    const isSideChat = lastMatch(lastRows(side, 4), PROMPT) >= 0 && !endsInKeys(side);
    return isSideChat ? chatLayout(main) : NO_PARTS;
  }
  const asking = [main, side].find(endsInKeys);
  return asking ? chatLayout(asking) : NO_PARTS;
}

function endsInKeys(rows: readonly Row[]): boolean {
  return KEY_HINT.test(textOf(lastRows(rows, 2)));
}

function chatLayout(rows: readonly Row[]): Layout {
  const found = ruledComposer(rows, PROMPT);
  if (!found) return dialogLayout(rows);
  if (found.above.some(isWayOut) && !COMPLETING.test(found.composer.text)) return NO_PARTS;
  const above = withSpinner(found.above.filter((row) => !/^\s+⚠ /.test(row.text)));
  const start = statusStart(above);
  const transcript = above.slice(0, start);
  const { composer, footer } = found;
  return { ...NO_PARTS, transcript, entry: fromLast(transcript, ENTRY), status: above.slice(start), composer, footer };
}

/** A window that floats over the transcript has no frame, only a row of keys, styled as no reply is. */
function isWayOut(row: Row): boolean {
  const found = /\besc (· |to )?(?:back|close|cancel|dismiss)\b/.exec(row.text);
  if (!found) return false;
  const [key, after] = [styleAt(row, found.index), styleAt(row, found.index + 'esc '.length)];
  return found[1] === '· ' ? key.color !== null && after.color === null : key.bold && !key.dim && after.dim;
}

/** With animations off, the status line has no mark. It is given one. In raw mode a reply has none, but is not faint. */
function withSpinner(rows: readonly Row[]): readonly Row[] {
  const index = lastMatch(rows, /^[^\s•◦›■]/);
  const row = rows[index];
  if (!row || lastMatch(rows, /^ {2}Worked for /) > index) return rows;
  const last = styleAt(row, row.text.length - 1);
  const isStatus = TIMED.test(row.text) ? last.dim : row.text.endsWith('…') && last.color === null;
  return isStatus ? rows.with(index, plainRow(`◦ ${row.text}`)) : rows;
}

/** The live rows are a status line, queued messages and a count of terminals, each there or not. */
function statusStart(rows: readonly Row[]): number {
  let start = rows.findLastIndex(hasText);
  if (!/^ {2}\d+ background terminals? running/.test(rows[start]?.text ?? '')) start = rows.length;
  for (let index = lastMatch(rows, ENTRY); index >= 0; index = lastMatch(rows, ENTRY, index)) {
    const row = rows[index];
    if (!row || !(QUEUE.test(row.text) || isStatusLine(row, rows.slice(index + 1, start)))) break;
    start = index;
  }
  return start;
}

/** A reply starts with the same bullet, but is not faint and has more than details under it. */
function isStatusLine(row: Row, below: readonly Row[]): boolean {
  if (row.text.startsWith('◦')) return true;
  if (!row.text.startsWith('•') || below.some((each) => /^ {2}Worked for /.test(each.text))) return false;
  const last = styleAt(row, row.text.length - 1);
  return TIMED.test(row.text) || (row.text.endsWith('…') && (last.dim || last.color !== null));
}

/** Dialogs have no frame. They start at a bold heading, and end in a menu or a row of keys. */
function dialogLayout(rows: readonly Row[]): Layout {
  const width = widthOf(rows);
  const menu = findMenu(rows, width);
  // The last label can wrap over any number of rows, since it may quote the command.
  const after = rows.slice(menu?.bottom).filter((row) => hasText(row) && indentOf(row) < LABEL_COLUMN);
  const hasMenu = menu !== null && menu.choices.length > 1 && after.length <= 6;
  if (!hasMenu && !endsInKeys(rows)) return { ...NO_PARTS, transcript: rows };
  const end = hasMenu ? menu.top : rows.length;
  const afterEntry = lastMatch(rows, ENTRY, end) + 1;
  const heading = rows.findIndex((row, index) => index >= afterEntry && index < end && isHeading(row));
  // A question has a counter in place of a heading.
  const counter = lastMatch(rows, /^ {2}Question \d+\/\d/, end);
  const top = heading < 0 ? Math.max(afterEntry, afterLogo(rows), counter) : heading;
  return { ...NO_PARTS, transcript: rows.slice(0, top), dialog: readQuestion(rows.slice(top), width, readAsked) };
}

/** The sign-in menu is under a logo of Braille dots. That moves, so it would make a new dialog of every frame. */
function afterLogo(rows: readonly Row[]): number {
  const first = rows.findIndex((row) => /[^\s\u2800-\u28ff]/.test(row.text));
  return rows[first]?.text.startsWith('  Welcome to Codex') ? first : 0;
}

function isHeading(row: Row): boolean {
  return hasText(row) && styleAt(row, row.text.search(/\w/)).bold && indentOf(row) <= 2;
}

/** A command runs from its `$` to the choices, or to a count of the lines that had no room. */
function readAsked(all: readonly Row[]): Pick<Question, 'text' | 'command' | 'partial'> {
  const end = all.findLastIndex(hasText);
  const partial = MORE_LINES.test(all[end]?.text ?? '') || undefined;
  const rows = partial ? all.slice(0, end) : all;
  const top = rows.findIndex((row) => row.text.startsWith('  $ '));
  if (top < 0) return { text: askedText(rows), partial };
  const command = rows.slice(top).map((row, index) => sliceRow(row, index === 0 ? 4 : 2));
  return { ...askedAround(rows.slice(0, top), command, [], '$ '), partial };
}
