import { ANY_DIALOG, BLANK, CAP, DRAFT, PANEL, restingRules, wrapping } from './common-rules.ts';
import { askedAround, askedText, type Layout, NO_PARTS, type Question, underPanel, widthOf } from './layout.ts';
import { findMenu } from './menu.ts';
import {
  hasText,
  indentOf,
  lastMatch,
  leftOf,
  plainRow,
  type Row,
  sliceRow,
  styleAt,
  textOf,
  textWhere,
} from './rows.ts';
import { dialogRule, type ScreenReader } from './rules.ts';
import { greenOf, hasStyle, type Style } from './styles.ts';
import { isTicked } from './ticks.ts';

const GUTTER = /^ {0,2}┃/;
const PLACEHOLDER = /^(?:Ask anything|Run a command)(?:…|\.\.\.)/;
/** A permission dialog grows no taller, and gives no sign of what it has no room for. */
const MOST_ROWS = 15;
/** What white becomes behind a panel, of 255. */
const BRIGHTEST_SHADE = 110;
const BAR = /^ *[■⬝]/m;

export const opencodeScreen: ScreenReader = {
  layout,
  background: [],
  fields: [{ label: /^(?:\[.\] )?Type your own answer/, opens: 'Enter' }],
  rules: [
    BLANK,
    PANEL,
    dialogRule('loop', { region: 'dialog', pattern: wrapping(/^△ Permission required\n⟳ Continue after repeated/) }),
    dialogRule('permission', { region: 'dialog', pattern: /^△ / }),
    dialogRule('question', {
      region: 'bottom',
      // In a narrow pane each hint wraps under its key.
      pattern: /esc dismiss|^ *┃ +(?:⇆|↑↓).* esc\b/m,
      and: { region: 'dialog' },
    }),
    ANY_DIALOG,
    // A cap is waited out like any retry. Only the words or the length of the wait tell them apart.
    { name: 'long-retry', state: 'capped', region: 'footer', pattern: /retrying\s+in\s+~?(?:\d+\s?[hdw]|[1-9]\dm\b)/ },
    { name: 'limit-retry', state: 'capped', region: 'footer', pattern: CAP, and: { region: 'footer', pattern: BAR } },
    {
      name: 'retry-footer',
      state: 'retrying',
      region: 'footer',
      pattern: /\[retr|retrying\s+(?:in|att)|attempt\s+#|#\d+\]/,
    },
    { name: 'busy-footer', state: 'working', region: 'footer', pattern: /[■⬝]|\[⋯\]|esc (?:again to )?interrupt/ },
    { name: 'shell-mode', state: 'draft', region: 'prompt', pattern: /^Shell\b/ },
    DRAFT,
    // An error has no word of its own. It differs from a message only in the colour of its gutter.
    ...restingRules({ region: 'entry', pattern: /^┃/, style: 'red' }),
  ],
};

/** The composer is the gutter block closed by `╹`: padding, the text, padding, and the agent's row. */
function layout(drawn: readonly Row[]): Layout {
  const screen = withEdge(drawn);
  const panel = screen.map(panelTitle).find((title) => title !== null);
  if (panel) return underPanel(panel);
  const bottom = lastMatch(screen, /^ *╹/);
  const edge = screen[bottom];
  if (!edge || lastMatch(screen, GUTTER) > bottom) return dialogLayout(screen);
  const column = indentOf(edge);
  // A wide pane has a sidebar to the right.
  const right = /^ *╹▀+/.exec(edge.text)?.[0].length;
  const rows = right === undefined ? screen : screen.map((row) => leftOf(row, right));
  // A list of completions joins on above, indented one column less.
  const top = rows.findLastIndex((row, index) => index < bottom && !/^┃(?: {2}|$)/.test(row.text.slice(column))) + 1;
  const inside = rows.slice(top, bottom).map((row) => sliceRow(row, column + 3));
  const prompt = inside.at(-1);
  const [padding, first] = inside;
  if (!prompt || !padding || !first || inside.length < 4 || hasText(padding)) return { ...NO_PARTS, transcript: rows };
  if (isShaded(prompt)) return NO_PARTS;
  const gap = inside.findLastIndex((row) => !hasText(row));
  const text = textOf(inside.slice(1, Math.max(gap, 2))).trimEnd();
  const transcript = rows.slice(0, top);
  const composer = { prompt, text: PLACEHOLDER.test(text) && isMuted(first) ? '' : text };
  return { ...NO_PARTS, transcript, entry: lastEntry(transcript), composer, footer: screen.slice(bottom + 1) };
}

/**
 * A theme with no background draws no edge under the composer, so it is put back, as far as the footer's last hint.
 * Every other gutter block ends in an empty row.
 */
function withEdge(rows: readonly Row[]): readonly Row[] {
  const last = lastMatch(rows, /^ *┃/);
  const [agent, gap, footer] = rows.slice(last);
  if (!agent || !gap || !footer || !/^ *┃ {2}\S/.test(agent.text) || !hasText(footer)) return rows;
  const column = indentOf(agent);
  if (hasText(leftOf(gap, column + 20))) return rows;
  const right = /^.* commands\b/.exec(footer.text)?.[0].length ?? 0;
  return rows.with(last + 1, plainRow(`${' '.repeat(column)}╹`.padEnd(right, '▀')));
}

/** A picker floats over a composer that is still drawn. Its first row has a bold title, and `esc` at the right. */
function panelTitle(row: Row): string | null {
  const esc = row.text.search(/(?<=\S {2,})esc(?:\/\w+)?(?: |$)/);
  if (esc < 0) return null;
  const { background } = styleAt(row, esc);
  const title = textWhere(row, (style) => style.bold && style.background === background).trim();
  return title === '' ? null : title;
}

/** Whatever floats darkens all that is behind it. A theme with text and background both this dark would be unreadable. */
function isShaded(row: Row): boolean {
  const styles = [...row.text.matchAll(/\S+/g)].map((word) => styleAt(row, word.index));
  const isDark = (color: number | null): boolean =>
    color !== null && Math.max(color >> 16, greenOf(color), color & 255) <= BRIGHTEST_SHADE;
  return styles.length > 0 && styles.every(({ color, background }) => isDark(color) && isDark(background));
}

/** A gutter block's row, from the gutter to where the page's background comes back, short of any sidebar. */
function insideBlock(row: Row): Row {
  const start = indentOf(row) + 1;
  const page = styleAt(row, 0).background;
  const end = row.spans.find((span) => span.start > start && span.style.background === page);
  return sliceRow(row, start, styleAt(row, start).background === page ? undefined : end?.start);
}

/** Typed text is near white or near black, whatever the theme. */
function isMuted(row: Row): boolean {
  const green = greenOf(styleAt(row, 0).color ?? 0);
  return green > 64 && green < 190;
}

/** The last gutter block, if nothing but the turn's closing `▣` row follows it. */
function lastEntry(rows: readonly Row[]): Row[] {
  const end = rows.findLastIndex((row) => hasText(row) && !/^ {5}▣ /.test(row.text)) + 1;
  const block = rows.slice(rows.findLastIndex((row, index) => index < end && !GUTTER.test(row.text)) + 1, end);
  // A refusal is drawn like an error, and is none.
  if (/^ *┃ +The user (?:rejected|dismissed)/.test(block[1]?.text ?? '')) return [];
  return block.map((row, index) => (index === 0 ? row : sliceRow(row, 3)));
}

/** A dialog is a gutter block that takes the composer's place at the bottom. */
function dialogLayout(rows: readonly Row[]): Layout {
  const end = lastMatch(rows, GUTTER) + 1;
  const top = rows.findLastIndex((row, index) => index < end && !GUTTER.test(row.text)) + 1;
  const body = rows.slice(top, end).map(insideBlock);
  if (!/△ |\benter (?:submit|confirm|toggle)|esc dismiss|⇆|↑↓.* esc\b/.test(textOf(body)))
    return { ...NO_PARTS, transcript: rows };
  // A short pane has no room for the buttons, and the lines of a command are no list to choose from.
  const cut: Question = { text: askedText(body), choices: [], layout: 'row', partial: true };
  const dialog = buttons(body, top) ?? (cut.text.startsWith('△ ') ? cut : list(body, widthOf(rows)));
  return { ...NO_PARTS, transcript: rows.slice(0, top), dialog };
}

/** The chosen button is the one whose background is not the bar's. Where the bar has none, it is the one in colour. */
function buttons(rows: readonly Row[], top: number): Question | null {
  const index = lastMatch(rows, /^ {3}(?:Allow once|Confirm) {3}/);
  const row = rows[index];
  if (!row) return null;
  const bar = styleAt(row, 0).background;
  const labels = [...row.text.matchAll(/(?<= {3})[A-Z]\w*(?: \w+)*/g)];
  const isLit = (style: Style): boolean =>
    bar === null ? hasStyle({ ...style, color: style.background }, 'colored') : style.background !== bar;
  const choices = labels.map((label) => ({ label: label[0], selected: isLit(styleAt(row, label.index)) }));
  const asked = rows.slice(0, index);
  const start =
    lastMatch(asked.slice(0, 4), /^ +# Shell command/) < 0 ? -1 : asked.findIndex((each) => /^ {2}\$ /.test(each.text));
  const command = asked.slice(start).map((each, at) => sliceRow(each, at === 0 ? 4 : 2));
  // Made to fill the screen, it has rows to spare unless they are all used.
  const spare = top <= 1 && !asked.slice(-3).some(hasText);
  const full = (rows.length >= MOST_ROWS || top <= 1) && !spare;
  const text = start < 0 ? { text: askedText(asked) } : askedAround(asked.slice(0, start), command, [], '$ ');
  return { ...text, ...(full && { partial: true }), choices, layout: 'row' };
}

/** A list has no mark either: the chosen row has a background of its own, or in a theme with none, a colour. */
function list(rows: readonly Row[], width: number): Question {
  // The last tab shows the answers. Its keys have none to select with.
  const keys = lastMatch(rows, /^ +⇆/);
  if (keys >= 0 && !textOf(rows.slice(keys)).includes('↑')) {
    return { text: askedText(rows.slice(0, keys)), choices: [{ label: 'Submit', selected: true }], layout: 'column' };
  }
  const menu = findMenu(rows, width);
  const items = rows.slice(menu?.top).filter((row) => /^ {2}\d+\. /.test(row.text));
  const choices = (menu?.choices ?? []).map(({ label }, index) => {
    const row = items[index];
    if (!row) return { label, selected: false };
    const [{ background }, number] = [styleAt(row, 0), styleAt(row, 2)];
    return {
      label,
      selected: number.background !== background || (background === null && hasStyle(number, 'colored')),
    };
  });
  const question: Question = { text: askedText(rows.slice(0, menu?.top)), choices, layout: 'column' };
  // Enter only ticks a box.
  if (choices.some(({ label }) => isTicked(label) !== undefined))
    return { ...question, button: { label: 'Next', key: 'Tab' } };
  return question;
}
