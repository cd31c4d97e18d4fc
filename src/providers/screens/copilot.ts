import { ANY_DIALOG, BLANK, DRAFT, KEYS_ELSEWHERE, restingRules } from './common-rules.ts';
import { askedWithBox, type Layout, NO_PARTS, RULE, ruledComposer, unboxed, widthOf } from './layout.ts';
import { readQuestion } from './menu.ts';
import type { Match } from './regions.ts';
import { fromLast, hasText, lastMatch, type Row, sliceRow, withoutEdge } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';

const PROMPT = /^[❯!](?: |$)/;
const ENTRY = /^ \S /;
const RETRY = /^ ● .*(?:transient API error|interrupted due to)/;
const BUSY = /^ ?(?:-- \w+ -- · )?[●◉◎○] |\besc (?:interrupt|edit prompt|to cancel)/m;
/** While it only waits for subagents or shells, its own turn is over and a message starts a new one. */
const ONLY_WAITING: Match = { region: 'footer', pattern: /[●◉◎○] Waiting for background/ };

export const copilotScreen: ScreenReader = {
  layout,
  background: [{ region: 'footer', pattern: /background (?:shell|agent|task)/ }],
  vim: {
    insert: { region: 'footer', pattern: /^ *-- INSERT --/m },
    normal: { region: 'footer', pattern: /^ *-- NORMAL --/m },
  },
  fields: [{ label: /^Other \(type your answer/ }, { label: /^No, and tell Copilot/, optional: true }],
  rules: [
    BLANK,
    dialogRule('question', { region: 'dialog', pattern: /^Copilot needs information/ }),
    dialogRule('trust', { region: 'dialog', pattern: /^Confirm folder trust\n/ }),
    {
      name: 'trust-cut-off',
      state: 'blocked',
      dialog: 'trust',
      region: 'dialog',
      pattern: /Do you trust the files in this\sfolder\?$/,
    },
    dialogRule('permission', { region: 'dialog', pattern: /^(?:Do you want to|Allow )/m }),
    ANY_DIALOG,
    { name: 'first-paint', state: 'starting', region: 'screen', pattern: /^ *\[Current\] +Sessions.*\s*$/ },
    { name: 'loading', state: 'starting', region: 'footer', pattern: /^ ?(?:-- \w+ -- · )?\S (?:Loading|Resuming)\b/m },
    KEYS_ELSEWHERE,
    // A search borrows the composer, and during a turn the footer does not say so.
    { name: 'search', state: 'unknown', region: 'composer', pattern: /^Search\.\.\.$/ },
    {
      name: 'retry-notice',
      state: 'retrying',
      region: 'status',
      pattern: new RegExp(RETRY, 'm'),
      and: { region: 'footer', pattern: BUSY },
      unless: ONLY_WAITING,
    },
    { name: 'busy-footer', state: 'working', region: 'footer', pattern: BUSY, unless: ONLY_WAITING },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /!/ },
    DRAFT,
    { name: 'signed-out', state: 'errored', errorKind: 'auth', region: 'status', pattern: /^Please use \/login/m },
    ...restingRules({ region: 'entry', pattern: /^✗ / }),
  ],
};

function layout(screen: readonly Row[]): Layout {
  const rows = screen.map((row) => withoutEdge(row, '┃'));
  // Nothing shows whether an open sidebar or the composer has the keys, so only a dialog is read beside it.
  const beside = besideSidebar(rows);
  if (beside) return ruledComposer(beside, PROMPT) ? NO_PARTS : dialogLayout(beside);
  const found = ruledComposer(rows, PROMPT);
  if (!found || found.footer.some((row) => row.text.startsWith('╭'))) return dialogLayout(rows);
  const { above, footer } = found;
  // A question's field for typed text is drawn as a composer with no footer.
  const heading = above[lastMatch(above, RULE, above.length - 1) + 1];
  if (!footer.some(hasText) && heading?.text.startsWith(' Copilot needs information')) {
    // The label of that choice grows by a word while it is selected.
    return dialogLayout(above.map((row) => ({ ...row, text: row.text.replace(/(?<=your answer) below/, '') })));
  }
  const { prompt, text } = found.composer;
  const composer = { prompt, text: prompt.text === '!' && text === 'Execute shell command' ? '' : text };
  // Under the transcript come notices and queued messages, from the margin, and then the folder's row.
  const notice = above.findIndex((row, index) => index > lastMatch(above, /^ [^\s└] /) && /^\S/.test(row.text));
  const transcript = above.slice(0, notice < 0 ? -1 : notice);
  const status = [...retryNotices(transcript), ...above.slice(transcript.length)];
  return { ...NO_PARTS, transcript, entry: fromLast(transcript, ENTRY), status, composer, footer };
}

/** What is right of a line of `│` that runs down the whole screen; null with no such line. */
function besideSidebar(rows: readonly Row[]): Row[] | null {
  const column = rows[0]?.text.indexOf('│') ?? -1;
  const isSplit = column > 0 && rows.filter(hasText).every((row) => row.text[column] === '│');
  return isSplit ? rows.map((row) => sliceRow(row, column + 1)) : null;
}

/** Notices stay on screen, so one counts only until a tool runs or a second reply follows it. */
function retryNotices(transcript: readonly Row[]): Row[] {
  const [notice, ...after] = fromLast(transcript, RETRY).filter((row) => ENTRY.test(row.text));
  return notice && after.length <= 1 && after.every((row) => row.text.startsWith(' ● ')) ? [notice] : [];
}

/** A dialog is the lowest thing on screen: a box, or rows between two rules. */
function dialogLayout(rows: readonly Row[]): Layout {
  const bottom = rows.findLastIndex(hasText);
  const edge = rows[bottom]?.text ?? '';
  if (!/^[╰│]/.test(edge) && !RULE.test(edge)) return { ...NO_PARTS, transcript: rows };
  const top = lastMatch(rows, RULE.test(edge) ? RULE : /^╭/, bottom);
  // A box that has lost its top starts under the bar of tabs.
  const firstSide = rows.findIndex((row) => row.text.startsWith('│'));
  const start = top < 0 ? Math.max(0, firstSide) : top + 1;
  const dialog = readQuestion(unboxed(rows.slice(start, bottom + 1)), widthOf(rows), (asked) => ({
    ...askedWithBox(asked, lastMatch(asked, /^ Do you want to run this command\?/) >= 0),
    ...(top < 0 && { partial: true }),
  }));
  return { ...NO_PARTS, transcript: rows.slice(0, Math.max(top, 0)), dialog };
}
