import { ANY_DIALOG, BLANK, CAP, DRAFT, EMPTY_COMPOSER, MODAL_FOOTER, wrapping } from './common-rules.ts';
import {
  askedAround,
  askedText,
  type Layout,
  NO_PARTS,
  type Question,
  RULE,
  ruledComposer,
  widthOf,
} from './layout.ts';
import { readQuestion } from './menu.ts';
import type { Match } from './regions.ts';
import { edgeNear, fromLast, hasText, indentOf, lastMatch, lastRows, type Row, sliceRow, textOf } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';
import { readWithButton } from './ticks.ts';

const PROMPT = /^[❯!](?:\s|$)/;
/** An entry starts in the margin, or is a result: `⎿` and a no-break space, which quoted text does not have. */
const ENTRY = /^\S|^ {2}⎿ \u00a0/;
const SPINNER = /^[·✢✳✶✻✽*] /;
const CAP_NOTICE = /^∷ (?:Usage limit reached|Automatic continue)/;
const LOOK_ONLY = /^❯ \/(?:status|usage|cost|context|help|config|tasks|rate-limit-options)$/;
const PANEL_TOP = /^▔{3}/;
const KEY_HINT = /\b(?:esc|enter) to (?:cancel|confirm|select|continue|close|exit|go back)\b/i;
const WAITING_DIALOG = /^ +(?:Send or clear your message|.*\bto answer · )/;
const PLACEHOLDER =
  /^(?:Try ".*"|Press up to edit queued messages|Send a message to try again|Once fixed, send a message)$/;
const MORE_LINES = /^ [↑↓] \d+ more lines?\b/;
/** A command or a file's text is set between two of these. */
const DASHES = /^╌+$/;
const GUTTER = /^ │(?: |$)/;
const OWN_WORDS: Match = { region: 'entry', pattern: /^[⎿∷] / };

export const claudeScreen: ScreenReader = {
  layout,
  background: [
    { region: 'footer', pattern: /\b\d+ (?:shells?|monitors?|background \w+|(?:local )?agents?)\b|↓ to manage|^ +◯ /m },
    { region: 'status', pattern: /still running|Waiting for \d+ background/ },
  ],
  vim: { insert: { region: 'footer', pattern: /^ *-- INSERT --/m } },
  fields: [{ label: /^Type something/ }, { label: /^No, and tell Claude/, optional: true }],
  rules: [
    BLANK,
    // A question comes first: the model writes its words, and could make it look like any other dialog.
    dialogRule('question', { region: 'dialog', pattern: /^(?:Ask\b|[←☐☒])/ }),
    {
      name: 'question-choices',
      state: 'blocked',
      dialog: 'question',
      region: 'choices',
      pattern: /^(?:\[.\] )?Type something/m,
    },
    dialogRule('permission', {
      region: 'dialog',
      pattern: wrapping(
        /^(?:Do you want to (?!use this API key)|Would you like to proceed|E(?:nter|xit) plan mode\?)/m,
      ),
    }),
    dialogRule('trust', { region: 'choices', pattern: /^Yes, I trust this (?:folder|repository)\b/m }),
    {
      name: 'limit-menu',
      state: 'capped',
      dialog: 'limit',
      region: 'choices',
      pattern: /^Stop and wait for limit/m,
      resetIn: ['entry', 'choices'],
    },
    ANY_DIALOG,
    {
      name: 'footer-focus',
      state: 'unknown',
      region: 'footer',
      pattern: /\benter to (?:v|open|select|return)|^ *❯ /im,
      // A list of commands under a draft has the same marks.
      unless: { region: 'composer', pattern: /^\/|@/ },
    },
    {
      name: 'footer-highlight',
      state: 'unknown',
      region: 'footer',
      pattern: /\d+ (?:sh|mon|ag|back|task)/,
      style: 'reverse',
    },
    // In the classic layout, a search of the history shows its match in the composer.
    {
      name: 'history-search',
      state: 'unknown',
      region: 'footer',
      pattern: /^ *(?:search prompts|no matching prompt):/m,
    },
    // The composer then writes to the subagent on show.
    { name: 'subagent-view', state: 'unknown', region: 'footer', pattern: /◯ main$/m },
    { name: 'retry-line', state: 'retrying', region: 'status', pattern: /·\s+(?:retrying|will retry|attempt \d)/i },
    { name: 'interrupt-hint', state: 'working', region: 'footer', pattern: /\besc to i/ },
    { name: 'spinner', state: 'working', region: 'status', pattern: /^\S [^·\n]*…(?: \(|$)/m },
    // The only sign left when text streams and a narrow footer has lost its hint.
    { name: 'gray-prompt', state: 'working', region: 'prompt', pattern: /❯/, style: 'gray' },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /!/ },
    DRAFT,
    {
      name: 'auto-continue',
      state: 'capped',
      region: 'footer',
      pattern: /Continuing (?:automatically at|shortly)/,
      resetIn: ['entry', 'footer'],
    },
    MODAL_FOOTER,
    { name: 'usage-limit', state: 'capped', region: 'entry', pattern: CAP, and: OWN_WORDS },
    { name: 'cap-notice', state: 'capped', region: 'entry', pattern: /^∷ Automatic continue cancelled/ },
    {
      name: 'api-key-limit',
      state: 'capped',
      region: 'entry',
      pattern: /^[⎿∷] API Error: Request rejected \(429\)(?!.*not your usage limit)/,
    },
    {
      name: 'error',
      state: 'errored',
      region: 'entry',
      pattern:
        /^[⎿∷] (?:API Error|Invalid API key|Not logged in|Login expired|OAuth token|Credit balance|Context limit|Prompt is too long|Request timed out|.*Please run \/login)/,
    },
    { name: 'red-notice', state: 'errored', region: 'entry', pattern: /^∷ /, style: 'red' },
    EMPTY_COMPOSER,
  ],
};

/** Further left, a `│` is a gutter or the side of a box. */
const LEAST_COLUMN = 30;
const LEAST_ROWS = 6;

function layout(screen: readonly Row[]): Layout {
  const rows = withoutSidePanel(screen);
  const found = ruledComposer(rows, PROMPT);
  if (!found || found.footer.some((row) => PANEL_TOP.test(row.text))) return dialogLayout(rows);
  const { above, footer } = found;
  // A placeholder is grey in a theme of 16 colours. With no colour at all, only its words give it away.
  const plain = rows.every((row) => row.spans.every(({ style }) => style.color === null));
  const isGhost = plain
    ? PLACEHOLDER.test(found.composer.text)
    : ruledComposer(rows, PROMPT, 'gray')?.composer.text === '';
  const composer = isGhost ? { ...found.composer, text: '' } : found.composer;
  // Typing at a dialog opens a composer under it.
  if (lastMatch(above, RULE) > lastMatch(above, /^[^\s─╌]/) && lastMatch(lastRows(above, 3), WAITING_DIALOG) >= 0) {
    return { ...dialogLayout(above), composer, footer };
  }
  const width = rows === screen ? widthOf(rows) : (screen[above.length - 1]?.text.indexOf('│') ?? 0);
  return { ...NO_PARTS, ...transcriptParts(withoutCornerNote(above, width)), composer, footer };
}

/** A dialog runs from a rule to the bottom, where a named session has another. A tall one has lost its top. */
function dialogLayout(screen: readonly Row[]): Layout {
  const last = screen.findLastIndex(hasText);
  const rows = RULE.test(screen[last]?.text ?? '') ? screen.slice(0, last) : screen;
  const lastEntry = lastMatch(rows, /^[^\s─╌▔]/);
  const top = rows.findIndex((row, index) => index > lastEntry && (RULE.test(row.text) || PANEL_TOP.test(row.text)));
  const body = rows.slice(Math.max(top, lastEntry) + 1);
  const isDialog = top >= 0 ? body.some(hasText) : KEY_HINT.test(textOf(lastRows(body, 2)));
  if (!isDialog) return { ...NO_PARTS, transcript: screen };
  const parts = transcriptParts(rows.slice(0, top >= 0 ? top : lastEntry + 1));
  const more = lastRows(body, 3).find((row) => MORE_LINES.test(row.text));
  const dialog = readWithButton(
    body.filter((row) => row !== more),
    (shown) => readQuestion(shown, widthOf(screen), readAsked),
  );
  const beheaded = top < 0 && body.some((row) => DASHES.test(row.text));
  return { ...NO_PARTS, ...parts, dialog: { ...dialog, ...((more || beheaded) && { partial: true }) } };
}

/** A command of several rows has a gutter. */
function readAsked(rows: readonly Row[]): Pick<Question, 'text' | 'command'> {
  const end = lastMatch(rows, DASHES);
  const top = lastMatch(rows, DASHES, end) + 1;
  const inside = rows.slice(top, Math.max(end, 0));
  const guttered = inside.length > 0 && inside.every((row) => GUTTER.test(row.text));
  if (end < 0 || !(guttered || /^ Bash command/.test(rows[0]?.text ?? ''))) return { text: askedText(rows) };
  const command = inside.map((row) => sliceRow(row, guttered ? 3 : 1));
  return askedAround(rows.slice(0, top), command, rows.slice(end));
}

function transcriptParts(rows: readonly Row[]): Pick<Layout, 'transcript' | 'entry' | 'status'> {
  const last = lastMatch(rows, /^\S/);
  const live = SPINNER.test(rows[last]?.text ?? '') ? rows.slice(last) : [];
  const result = live.findIndex((row) => row.text.startsWith('  ⎿'));
  const transcript = rows.slice(0, rows.length - live.length);
  return { transcript, entry: lastEntry(transcript), status: result < 0 ? live : live.slice(0, result) };
}

/** Notices about a cap belong with its banner, which has the fuller time. A command that only looks is no turn. */
function lastEntry(rows: readonly Row[]): Row[] {
  const margin = lastMatch(rows, /^\S/);
  if (LOOK_ONLY.test(rows[margin]?.text ?? '')) return lastEntry(rows.slice(0, margin));
  const entry = fromLast(rows, ENTRY);
  if (!CAP_NOTICE.test(entry[0]?.text ?? '')) return entry;
  const before = lastEntry(rows.slice(0, -entry.length));
  return CAP.test(textOf(before)) && /^\s*[⎿∷]/.test(textOf(before)) ? [...before, ...entry] : entry;
}

/** Passing hints are set against the right edge, just over the composer. */
function withoutCornerNote(rows: readonly Row[], width: number): readonly Row[] {
  const last = rows.at(-1);
  if (!last || last.text.length < width - 3) return rows;
  return indentOf(last) > 5 || /^ {2}\w.*…$/.test(last.text) ? rows.slice(0, -1) : rows;
}

/**
 * The screen without a panel on its right. A line of `│` sets one off, from the top row to the composer or the bottom.
 * A table in a reply never reaches that far.
 */
function withoutSidePanel(rows: readonly Row[]): readonly Row[] {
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
