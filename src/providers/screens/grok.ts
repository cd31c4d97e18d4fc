import { ANY_DIALOG, BLANK, CAP, DRAFT, KEYS_ELSEWHERE, PANEL, restingRules, wrapping } from './common-rules.ts';
import { minimalLayout } from './grok-minimal.ts';
import {
  askedAround,
  askedText,
  type Layout,
  NO_PARTS,
  type Question,
  typedText,
  unboxed,
  underPanel,
  withoutBoxTitled,
} from './layout.ts';
import type { Match } from './regions.ts';
import { hasText, indentOf, lastMatch, lastRows, type Row, sliceRow, styleAt, textOf, withoutEdge } from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';
import { greenOf } from './styles.ts';

/** Dialogs, errors and live reasoning have this gutter. Replies are indented past it. */
const GUTTER = /^ {0,2}┃/;
const OPTION = /^(\s*\w\s+)(\([●○]\)|\[.\]) +(.*?)(?: {2,}.*)?$/;
const TYPED_CHOICE: Match = { region: 'choices', pattern: /^❯/m };
/** A row of a start-up menu: a label, and far to its right the key that picks it. */
const KEYED = /^ +(\S.*?) {4,}[a-z]$/;

/** Hints under a command. The one about scope comes and goes with the selection. */
const HINT = /^ {2}(?:← →.*|e edit pattern.*|\.\.\. Ctrl-F to expand)$|^$/;

const UNFOCUSED = /\bSpace:(?:prompt|permission|question|answer)|Tab\/Space:/;
/** The footer has one of these while the composer has the keys. */
const OWN_KEYS = /Enter:(?:send|queue)|Shift\+Tab:mode|accept suggestion/;
/** A panel's top edge ends in a button that closes it. */
const PANEL_TOP = /┌─(?: (.+?) ─)?.*\[✗\]/;
/** Pieces of another box, in a row that should be one edge of the composer. */
const CROSSING = /[│┌┐└┘]/;

export const grokScreen: ScreenReader = {
  layout,
  background: [{ region: 'status', pattern: /\d+ \w+.* still running/ }],
  fields: [
    { label: /^Type your answer/, opens: 'Enter' },
    { label: /^No, reject \(type/, opens: 'Space', optional: true },
  ],
  rules: [
    BLANK,
    PANEL,
    dialogRule('question', { region: 'choices', pattern: /^Type your answer/m }),
    dialogRule('permission', { region: 'choices', pattern: /^No, reject/m }),
    // Typed text takes the place of either label. Of the two dialogs, only a question has keys inside its gutter.
    {
      name: 'question-typed',
      state: 'blocked',
      dialog: 'question',
      ...TYPED_CHOICE,
      and: { region: 'screen', pattern: /^ {0,2}┃ +↑\/↓/m },
    },
    { name: 'permission-typed', state: 'blocked', dialog: 'permission', ...TYPED_CHOICE },
    dialogRule('trust', {
      region: 'dialog',
      pattern: wrapping(/^Do you trust the contents/m),
      and: { region: 'choices', pattern: /^No, quit$/m },
    }),
    {
      name: 'limit-picker',
      state: 'capped',
      dialog: 'limit',
      region: 'dialog',
      pattern: wrapping(new RegExp(`${CAP.source}|spending cap`, 'i')),
    },
    ANY_DIALOG,
    // The rest of the title is no guide: its spinner can stay long after a turn has failed.
    { name: 'title-action', state: 'blocked', region: 'title', pattern: /^⚠ Action Required/ },
    KEYS_ELSEWHERE,
    // Its box looks like the composer, but a message there starts another agent.
    { name: 'dashboard', state: 'unknown', region: 'screen', pattern: /^ {1,2}\+ New Agent/m },
    { name: 'enter-elsewhere', state: 'unknown', region: 'footer', pattern: /\bEnter:(?:create|open|select)/ },
    // A box that Escape closes, and that may have the keys.
    { name: 'side-answer', state: 'unknown', region: 'status', pattern: /^ {0,2}╭─.*\[Esc\]/m },
    { name: 'retry-line', state: 'retrying', region: 'status', pattern: /\| Retr|Retrying \(/ },
    { name: 'status-line', state: 'working', region: 'status', pattern: /\[stop\]|^ *[\u2801-\u28ff] /m },
    { name: 'cancel-hint', state: 'working', region: 'footer', pattern: /(?:Ctrl\+c|Esc):cancel|Enter:queue/ },
    { name: 'scrollback-focus', state: 'unknown', region: 'footer', pattern: UNFOCUSED },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /[^❯\s]/ },
    DRAFT,
    {
      name: 'connecting',
      state: 'starting',
      region: 'bottom',
      pattern: /^ +Connecting\.\.\.$/m,
      unless: { region: 'composer' },
    },
    ...restingRules(
      { region: 'entry', pattern: /^┃ (?!◆)/ },
      // Every other end of a turn leaves a line under the prompt. A dismissed limit picker leaves none.
      { name: 'unanswered-prompt', state: 'capped', region: 'entry', pattern: /^❯ /, resetIn: [] },
    ),
  ],
};

function layout(drawn: readonly Row[]): Layout {
  // The answer to a side question sits over the composer, which keeps the keys.
  const screen = withoutBoxTitled(drawn, /^ {0,2}╭─ \/btw/);
  const minimal = minimalLayout(screen);
  if (minimal) return minimal;
  const rows = screen.map((row) => withoutEdge(row, '█'));
  const panel = panelTitle(rows);
  if (panel !== null) return underPanel(panel);
  const bottom = lastMatch(rows, /^ {0,2}╰─/);
  const top = lastMatch(rows, /^ {0,2}╭─/, bottom);
  const inside = unboxed(rows.slice(top + 1, bottom)).map((row) => withoutEdge(row, '█'));
  const [first] = inside;
  const framed = top >= 0 && first && /^ \S(?: |$)/.test(first.text);
  if (!framed || lastMatch(rows, GUTTER) > bottom) return dialogLayout(rows);
  if ([top, bottom].some((edge) => CROSSING.test(rows[edge]?.text ?? ''))) return NO_PARTS;
  const above = rows.slice(0, top);
  // The sign-in menu has a composer under it that takes no keys.
  if (lastMatch(above, /^ {4,5}❯ /) < 0 && lastMatch(above, /^ +Quit {4,}q$/) >= 0) return dialogLayout(above);
  const footer = rows.slice(bottom + 1);
  const typed = inside.map((row) => sliceRow(row, 3));
  const unfocused = UNFOCUSED.test(textOf(footer));
  if (!unfocused && isFaded(rows[top + 1] ?? first) && !OWN_KEYS.test(textOf(footer))) return NO_PARTS;
  const composer = unfocused ? null : { prompt: sliceRow(first, 1, 2), text: typedText(typed, 'italic') };
  return { ...NO_PARTS, ...transcriptParts(above, rows[top]?.text.indexOf('╭')), composer, footer };
}

/** While a pane has the keys, the composer's mark fades to about the colour of its frame. */
function isFaded(row: Row): boolean {
  const [side, mark] = [styleAt(row, indentOf(row)).color, styleAt(row, indentOf(row) + 2).color];
  return side !== null && mark !== null && Math.abs(greenOf(side) - greenOf(mark)) < 48;
}

/** A panel with tabs has no title in its edge, so the tabs stand for one. */
function panelTitle(rows: readonly Row[]): string | null {
  const top = rows.findIndex((row) => PANEL_TOP.test(row.text));
  if (top < 0) return null;
  const tabs = /│([^│]*)│/.exec(rows[top + 1]?.text ?? '')?.[1];
  return PANEL_TOP.exec(rows[top]?.text ?? '')?.[1] ?? tabs?.trim() ?? null;
}

/** The transcript is three columns in from the margin, or has a gutter. The live rows under it are indented less. */
function transcriptParts(rows: readonly Row[], margin = 2): Pick<Layout, 'transcript' | 'entry' | 'status'> {
  const end = rows.findLastIndex((row) => indentOf(row) >= margin + 3 || GUTTER.test(row.text)) + 1;
  const transcript = rows.slice(0, end);
  return { transcript, entry: lastEntry(transcript, margin), status: rows.slice(end) };
}

function lastEntry(transcript: readonly Row[], margin: number): Row[] {
  // Scrolled up, the screen does not show the newest entry.
  if (transcript.at(-1)?.text.trim() === '▼') return [];
  const block = transcript.slice(lastMatch(transcript, /^$/) + 1);
  const gutter = block.slice(block.findLastIndex((row) => !GUTTER.test(row.text)) + 1);
  if (gutter.length > 0) return gutter.map((row, index) => (index === 0 ? row : sliceRow(row, margin + 1)));
  // A reply may quote either mark, but it has neither the gutter's place nor the prompt's band of colour.
  const isPrompt = block.some((row) => styleAt(row, margin + 1).background !== styleAt(row, 0).background);
  return !isPrompt && /^\s*[❯┃]/.test(block[0]?.text ?? '') ? [] : block;
}

function dialogLayout(rows: readonly Row[]): Layout {
  const end = lastMatch(rows, GUTTER) + 1;
  const footer = rows.slice(end);
  // The user's own status line can come between a dialog and its keys.
  const isLowest = footer.filter(hasText).length <= (/^ {1,2}\S+:\w/.test(textOf(lastRows(footer, 1))) ? 7 : 2);
  if (end > 0 && isLowest) {
    const top = rows.findLastIndex((row, index) => index < end && !GUTTER.test(row.text)) + 1;
    const body = rows.slice(top, end).map((row) => sliceRow(row, indentOf(row) + 1));
    const dialog = picker(body, !UNFOCUSED.test(textOf(footer)));
    return { ...NO_PARTS, ...transcriptParts(rows.slice(0, top)), footer, dialog };
  }
  return { ...NO_PARTS, transcript: rows, dialog: keyedMenu(rows) };
}

/** The dot marks an answer already given. The row that Enter takes is the one with a bold label. */
function picker(rows: readonly Row[], focused: boolean): Question {
  // A command can hold a line that looks like an option.
  const one = rows.findLastIndex((row) => /^ {2}1 /.test(row.text) && OPTION.test(row.text));
  const top = one < 0 ? rows.findIndex((row) => OPTION.test(row.text)) : one;
  const options = rows.slice(Math.max(top, 0)).flatMap((row) => {
    const [, key = '', dot, label] = OPTION.exec(row.text) ?? [];
    if (label === undefined) return [];
    const banded = styleAt(row, key.length).background !== styleAt(row, 0).background;
    return [{ label, lit: banded || styleAt(row, key.length + 4).bold, dotted: dot === '(●)' }];
  });
  const anyLit = options.some((option) => option.lit);
  const isCommand = options.some(({ label }) => label === 'Yes, proceed');
  return {
    ...readAsked(rows.slice(0, top < 0 ? undefined : top), isCommand),
    choices: options.map(({ label, lit, dotted }) => ({ label, selected: focused && (anyLit ? lit : dotted) })),
    layout: 'column',
  };
}

/** A command follows its bold description. At most five of its rows are shown, and in a short pane none. */
function readAsked(all: readonly Row[], isCommand: boolean): Pick<Question, 'text' | 'command' | 'partial'> {
  const end = all.findLastIndex((row) => !HINT.test(row.text)) + 1;
  const rows = all.slice(0, end);
  const cut = /Ctrl-F to expand/.test(textOf(all.slice(end))) || / …$/.test(rows.at(-1)?.text ?? '');
  const top = rows.findIndex((row) => hasText(row) && !styleAt(row, indentOf(row)).bold);
  if (!isCommand) {
    const text = askedText(rows);
    // A heading that is too long ends at the edge, with no mark but its missing question mark.
    return { text, ...((cut || /^Allow .*[^?]$/.test(text)) && { partial: true }) };
  }
  const command = rows.slice(top < 0 ? end : top).map((row) => sliceRow(row, 2));
  const shown = command.map((row, index) => (index === command.length - 1 ? withoutEdge(row, ' …') : row));
  return { ...askedAround(rows.slice(0, end - command.length), shown, []), ...((cut || top < 0) && { partial: true }) };
}

function keyedMenu(rows: readonly Row[]): Question | null {
  const keyed = lastRows(rows, 6).filter((row) => KEYED.test(row.text));
  if (!keyed[0] || keyed.length < 2) return null;
  const asked = rows.slice(0, rows.indexOf(keyed[0]));
  const lit = (row: Row): boolean => styleAt(row, indentOf(row)).background !== styleAt(row, 0).background;
  // With no row lit, Enter takes the first.
  const selected = keyed.find(lit) ?? keyed[0];
  const choices = keyed.map((row) => ({ label: row.text.replace(KEYED, '$1'), selected: row === selected }));
  return { text: askedText(asked), choices, layout: 'column' };
}
