import { ANY_DIALOG, BLANK, CAP, DRAFT, EMPTY_COMPOSER, failureRules, MODAL_FOOTER, wrapping } from './common-rules.ts';
import { askedWithBox, type Layout, NO_PARTS, RULE, unboxed, widthOf, withoutBoxTitled } from './layout.ts';
import { readQuestion } from './menu.ts';
import { fromLast, hasText, lastMatch, type Row, sliceRow, styleAt, textOf } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';

const PROMPT = /^ [>*!](?: |$)/;
const ENTRY = /^[✦✕ℹ╭]|^ [>*!] /;
const HIDDEN_LINES = /^ (?:│ +)?\.\.\. .*\d+ (?:lines? )?hidden\b/;
const PLACEHOLDER = /^ {2}(?:Type your (?:message|shell)|Press '(?:Esc|i)' for [A-Z]+ mode)/;

export const geminiScreen: ScreenReader = {
  layout,
  background: [{ region: 'status', pattern: /\d+ background (?:process|shell|task)/i }],
  heading: /(?<=[\u2800-\u28ff] )(?!Thinking\.|This is taking|Rate limit|Trying to reach)[^(\n]+(?=\()/,
  vim: {
    insert: { region: 'footer', pattern: /^ \[INSERT\]/m },
    normal: { region: 'footer', pattern: /^ \[NORMAL\]/m },
  },
  fields: [{ label: /^Enter a custom value/ }],
  rules: [
    BLANK,
    dialogRule('question', { region: 'dialog', pattern: /^Answer Questions/ }),
    dialogRule('permission', { region: 'choices', pattern: /^Allow once/m }),
    dialogRule('loop', { region: 'choices', pattern: /^Keep loop detection/m }),
    dialogRule('trust', { region: 'choices', pattern: /^Trust folder\b[\s\S]*^Don't trust/m }),
    { name: 'limit-dialog', state: 'capped', dialog: 'limit', region: 'dialog', pattern: wrapping(CAP) },
    // While a command's output is redrawn, or as it ends, its box can be the lowest thing on screen.
    { name: 'running-tool', state: 'working', region: 'entry', pattern: /^ ?╭/, unless: { region: 'composer' } },
    ANY_DIALOG,
    { name: 'title-action', state: 'blocked', region: 'title', pattern: /^✋/ },
    // The composer looks ready while the keys go to a command's own terminal, or to the pane of background commands.
    { name: 'focused-shell', state: 'unknown', region: 'entry', pattern: /^╭.*?│ [⊶⊷] .*\(Shift\+Tab to unfocus\)/ },
    { name: 'shells-pane', state: 'unknown', region: 'screen', pattern: /^└─+┘$/m },
    { name: 'copy-mode', state: 'unknown', region: 'screen', pattern: /^ ?In Copy Mode\./m },
    {
      name: 'retry-line',
      state: 'retrying',
      region: 'status',
      pattern: /Retrying in|\(Attempt \d|Cooling down|a bit longer/,
    },
    { name: 'status-line', state: 'working', region: 'status', pattern: /\(esc to\sc|^ *[\u2801-\u28ff] /m },
    { name: 'silent-shell', state: 'working', region: 'status', pattern: /awaiting input|Tab to focus/ },
    // The hint is drawn over the start of a long status line. Only a notice about hooks outlasts the turn.
    { name: 'covered-status', state: 'working', region: 'status', pattern: /^\? for shortcuts(?!ks?: ).+/m },
    { name: 'title-working', state: 'working', region: 'title', pattern: /^[✦⏲]/, and: { region: 'composer' } },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /!/ },
    // It sends nothing, and puts the message back into the composer.
    {
      name: 'context-full',
      state: 'errored',
      errorKind: 'context',
      region: 'entry',
      pattern: /^ℹ +Sending this message \(/,
    },
    DRAFT,
    MODAL_FOOTER,
    ...failureRules({ region: 'entry', pattern: /^✕ |^ℹ This request failed/ }),
    EMPTY_COMPOSER,
  ],
};

/** Past prompts are framed like the composer, but only it has a rule and the mode's row over its frame. */
function layout(screen: readonly Row[]): Layout {
  // The debug console sits over the composer, which keeps the keys.
  const rows = withoutBoxTitled(screen, /^│ Debug Console/);
  const top = lastMatch(rows, PROMPT);
  const divider = lastMatch(rows, RULE, top - 1);
  const first = rows[top];
  const settled = lastMatch(rows, /^ ?[╭│╰✦✕]/) < divider && lastMatch(rows, PROMPT, top) < divider + 1;
  if (!first || divider < 0 || top - divider > 6 || !settled) return dialogLayout(rows);
  const bottom = footerStart(rows, top);
  const typed = rows.slice(top, bottom < 0 ? undefined : bottom).map((row) => sliceRow(row, 3));
  const text = textOf(typed).trimEnd();
  const statusTop = statusStart(rows.slice(0, divider));
  const transcript = rows.slice(0, statusTop);
  return {
    transcript,
    entry: lastEntry(transcript),
    status: rows.slice(statusTop, top),
    composer: { prompt: sliceRow(first, 1, 2), text: isPlaceholder(first, text) ? '' : text },
    footer: bottom < 0 ? [] : rows.slice(bottom),
    dialog: null,
  };
}

/** The first row in the margin under the composer. A vim mode has no label over it, so there the labels are indented. */
function footerStart(rows: readonly Row[], top: number): number {
  const start = rows.findIndex((row, index) => index > top && /^ {0,2}\S/.test(row.text));
  const labelled = start - 1 > top && /^ \[[A-Z]+\]/.test(rows[start]?.text ?? '') && rows[start - 1]?.text.trim();
  return labelled ? start - 1 : start;
}

/** The status rows touch the rule, except in a narrow pane. There they are known by an indent that no reply has. */
function statusStart(rows: readonly Row[]): number {
  const touching = Math.max(lastMatch(rows, /^$|^[▀╰✦✕ℹ]/) + 1, rows.length - 3);
  const above = lastMatch(rows, /\S/, touching);
  return /^ [^\s>*]/.test(rows[above]?.text ?? '') ? above : touching;
}

/** It is grey, not dim, and may have no colour at all; but it starts with two spaces, the first being the cursor. */
function isPlaceholder(first: Row, text: string): boolean {
  return PLACEHOLDER.test(text) && !styleAt(first, first.text.length).reverse;
}

/** An error is followed by a note on where to find more, which is no new event. A command is no turn, mistyped or not. */
function lastEntry(rows: readonly Row[]): Row[] {
  const entry = fromLast(rows, ENTRY);
  const before = fromLast(rows.slice(0, -entry.length), ENTRY);
  const first = entry[0]?.text ?? '';
  if (first.startsWith(' > /')) return lastEntry(rows.slice(0, -entry.length));
  if (/^✕ (?!\[API Error)/.test(first) && /^ > \//.test(before[0]?.text ?? '')) return [];
  // Where the error has scrolled off, the note stands for it.
  return /^ℹ +This request failed/.test(first) && before.length > 0 ? before : entry;
}

/** A dialog is a box with nothing under it but, at most, the footer. */
function dialogLayout(rows: readonly Row[]): Layout {
  const bottom = lastMatch(rows, /^ ?[╰│]/);
  if (bottom < 0 || rows.slice(bottom + 1).filter(hasText).length > 3) return { ...NO_PARTS, transcript: rows };
  const top = lastMatch(rows, /^ ?╭/, bottom);
  const transcript = rows.slice(0, Math.max(top, 0));
  const inside = unboxed(rows.slice(top + 1, bottom + 1));
  if (top >= 0 && isToolOutput(inside)) return { ...NO_PARTS, transcript: rows, entry: rows.slice(top, bottom + 1) };
  const dialog = readQuestion(inside, widthOf(rows), (asked) => {
    const shown = asked.filter((row) => !HIDDEN_LINES.test(row.text));
    const isCommand = lastMatch(asked, /^ Allow execution of(?! MCP)/) >= 0;
    return { ...askedWithBox(shown, isCommand), ...((top < 0 || shown.length < asked.length) && { partial: true }) };
  });
  // A question that takes only text draws its field like a menu of one.
  const isField = dialog.text.startsWith('Answer Questions') && dialog.choices.length === 1;
  return { ...NO_PARTS, transcript, dialog: isField ? { ...dialog, choices: [] } : dialog };
}

/** A command may print what looks like a menu, as npm's `> app test` does. Gemini's own has a dot before a number. */
function isToolOutput(inside: readonly Row[]): boolean {
  return /^ *[⊶⊷✓x] /.test(inside.find(hasText)?.text ?? '') && lastMatch(inside, /^ *● +\d+\. /) < 0;
}
