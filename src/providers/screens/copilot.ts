import { ANY_DIALOG, BLANK, DRAFT, KEYS_ELSEWHERE, restingRules, wrapping } from './common-rules.ts';
import { askedWithBox, type Layout, NO_PARTS, type Question, RULE, ruledComposer, unboxed, widthOf } from './layout.ts';
import { readQuestion } from './menu.ts';
import type { Match } from './regions.ts';
import { fromLast, hasText, indentOf, lastMatch, type Row, splitInTwo, textOf, withoutEdge } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';

const PROMPT = /^[❯!](?: |$)/;
const ENTRY = /^ \S /;
const BOX = /^[•✓] /;
const OTHER = /^Other \(type your answer/;
const RETRY = /^ ● .*(?:transient API error|interrupted due to)/;
/** The spinner starts the footer. A status line of the user's own, under it, may have the same marks. */
const BUSY = /^ ?(?:-- \w+ -- · )?[●◉◎○] |\besc (?:interrupt|edit prompt|to cancel)/;
/** While it only waits for subagents or shells, its own turn is over and a message starts a new one. */
const ONLY_WAITING: Match = { region: 'footer', pattern: /[●◉◎○] Waiting for background/ };

export const copilotScreen: ScreenReader = {
  layout,
  background: [{ region: 'footer', pattern: /background (?:shell|agent|task)/ }],
  vim: {
    insert: { region: 'footer', pattern: /^ *-- INSERT --/m },
    normal: { region: 'footer', pattern: /^ *-- NORMAL --/m },
  },
  fields: [{ label: OTHER }, { label: /^No, and tell Copilot/, optional: true }],
  rules: [
    BLANK,
    dialogRule('question', { region: 'dialog', pattern: wrapping(/^Copilot needs information/) }),
    dialogRule('trust', { region: 'dialog', pattern: /^Confirm folder trust\n/ }),
    {
      name: 'trust-cut-off',
      state: 'blocked',
      dialog: 'trust',
      region: 'dialog',
      pattern: wrapping(/Do you trust the files in this folder\?$/),
    },
    dialogRule('permission', { region: 'dialog', pattern: /^(?:Do you want to|Allow )/m }),
    // Where the heading has scrolled off, the last choice tells the kind.
    {
      name: 'question-choices',
      state: 'blocked',
      dialog: 'question',
      region: 'choices',
      pattern: new RegExp(OTHER, 'm'),
    },
    {
      name: 'permission-choices',
      state: 'blocked',
      dialog: 'permission',
      region: 'choices',
      pattern: /^No, and tell Copilot/m,
    },
    ANY_DIALOG,
    { name: 'first-paint', state: 'starting', region: 'screen', pattern: /^ *\[Current\] +Sessions.*\s*$/ },
    { name: 'loading', state: 'starting', region: 'footer', pattern: /^ ?(?:-- \w+ -- · )?\S (?:Loading|Resuming)\b/m },
    KEYS_ELSEWHERE,
    // After Ctrl-X it waits for a second key, and drops a paste.
    { name: 'half-a-shortcut', state: 'unknown', region: 'footer', pattern: /^ \/ \w* *· ?ctrl\+e\b/ },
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
  const [sidebar, beside] = splitInTwo(rows) ?? [];
  if (!sidebar || !beside) return mainLayout(rows);
  const main = mainLayout(beside);
  // While the sidebar has the keys, it lists them beside the footer.
  const hints = sidebar.slice(rows.length - main.footer.length);
  return main.composer && hints.some(hasText) ? NO_PARTS : main;
}

function mainLayout(rows: readonly Row[]): Layout {
  const found = ruledComposer(rows, PROMPT);
  if (!found || found.footer.some((row) => row.text.startsWith('╭'))) return dialogLayout(rows);
  const { above, footer } = found;
  // A question's field for typed text is drawn as a composer, right under the rule that closes the question.
  if (RULE.test(above.at(-1)?.text ?? '')) {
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

/** Notices stay on screen, so one counts only until a tool runs or a second reply follows it. */
function retryNotices(transcript: readonly Row[]): Row[] {
  const [notice, ...after] = fromLast(transcript, RETRY).filter((row) => ENTRY.test(row.text));
  return notice && after.length <= 1 && after.every((row) => row.text.startsWith(' ● ')) ? [notice] : [];
}

/** A dialog's last row names the key that cancels it. No reply is so near the margin. */
function endsInKeys(rows: readonly Row[]): boolean {
  const last = unboxed(rows.slice(-2));
  return last.every((row) => indentOf(row) < 3) && /\besc\s+(?:to\s+)?cancel$/.test(textOf(last));
}

/** A dialog is a box, or rows between two rules. Nothing is under it but the user's own status line. */
function dialogLayout(rows: readonly Row[]): Layout {
  const closing = Math.max(lastMatch(rows, /^╰/), lastMatch(rows, RULE));
  const bottom = endsInKeys(rows.slice(0, Math.max(closing, 0))) ? closing : rows.findLastIndex(hasText);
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
  const hasBoxes =
    BOX.test(dialog.choices[0]?.label ?? '') && /\bspace\s+toggle[\s·]+enter\s+accept/.test(textOf(rows.slice(start)));
  return { ...NO_PARTS, transcript: rows.slice(0, Math.max(top, 0)), dialog: hasBoxes ? withBoxes(dialog) : dialog };
}

/** Enter sends what is ticked, whichever choice is selected. The choice that takes text cannot be ticked. */
function withBoxes(question: Question): Question {
  const choices = question.choices.map((choice) => {
    const words = choice.label.replace(BOX, '');
    const box = choice.label.startsWith('✓') ? '[✓]' : '[ ]';
    return { ...choice, label: OTHER.test(words) ? words : `${box} ${words}` };
  });
  return { ...question, choices, tickKey: 'Space', button: { label: 'Submit', key: 'Enter' } };
}
