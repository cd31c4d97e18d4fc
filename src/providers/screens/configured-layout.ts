import { commonDialog } from './common-dialogs.ts';
import type { ScreenConfig } from './config-schema.ts';
import { askedText, type Layout, NO_PARTS, type Question, typedText, unboxed, widthOf } from './layout.ts';
import { readQuestion } from './menu.ts';
import {
  fromLast,
  hasText,
  indentOf,
  lastMatch,
  lastParagraph,
  lastRows,
  plainRow,
  type Row,
  sliceRow,
  styleAt,
} from './rows.ts';
import type { ScreenReader } from './rules.ts';

type FindLayout = ScreenReader['layout'];
type FindDialog = (rows: readonly Row[]) => Question | null;

const BLANK_OR_BORDER = /^[\s\u2500-\u259f=_-]*$/;
const PASTE_HEADER = /^\[drover \w+ from /;
const TALL_ROWS = 10;
const FOOTER_ROWS = 3;
const STATUS_ROWS = 2;

/** The base's way to cut up a screen, with each part that the config describes put in its place. */
export function configuredLayout(base: FindLayout, config: ScreenConfig): FindLayout {
  const find = config.composer ? composerLayout(config.composer) : base;
  const findDialog = config.dialog && dialogFinder(config.dialog);
  return (rows) => {
    const layout = find(rows);
    const declared = findDialog ? liveDialog(findDialog, rows, layout) : null;
    const common = declared ? null : (layout.dialog ?? (config.composer ? base(rows).dialog : null));
    // A dialog that fills the screen, and lacks the first row that was declared, has lost its top.
    const beheaded = findDialog && common && common.text.split('\n').length > Math.max(TALL_ROWS, rows.length / 2);
    return {
      ...layout,
      entry: config.entry ? fromLast(layout.transcript, config.entry) : layout.entry,
      composer: declared ? null : layout.composer,
      dialog: declared ?? (beheaded ? { ...common, partial: true } : common),
    };
  };
}

/** A question above the composer is history or a quotation, unless the "composer" is its selected choice. */
function liveDialog(find: FindDialog, rows: readonly Row[], { composer, footer }: Layout): Question | null {
  if (!composer) return find(rows);
  const below = find([...composer.text.split('\n').slice(1).map(plainRow), ...footer]);
  if (below || composer.text === '') return below;
  const around = find(rows);
  return around?.choices.some((choice) => choice.selected) ? around : null;
}

function composerLayout(config: NonNullable<ScreenConfig['composer']>): FindLayout {
  const { prompt, end, placeholder, ghost = 'dim', footerRows = FOOTER_ROWS } = config;
  return (screen) => {
    const rows = unboxed(screen);
    const top = lastMatch(rows, prompt);
    const closing = rows.findIndex((row, index) => index > top && (end ?? BLANK_OR_BORDER).test(row.text));
    const bottom = closing < 0 ? rows.length : closing;
    const footer = rows.slice(bottom).filter((row) => !BLANK_OR_BORDER.test(row.text));
    const common = commonDialog(screen);
    const [first, ...rest] = rows.slice(top, bottom);
    const mark = top >= 0 && first ? prompt.exec(first.text) : null;
    const inPlace = !(end && closing < 0) && footer.length <= footerRows;
    // A pointer for a prompt, with a second line under it, has the shape of a menu. No menu offers drover's own paste.
    const ownPaste = common?.dialog.choices.some(({ label, selected }) => selected && PASTE_HEADER.test(label));
    if (!first || !mark || !inPlace || (common && common.bottom >= top && !ownPaste)) {
      const status = lastRows(rows, STATUS_ROWS);
      return { ...NO_PARTS, transcript: rows, entry: lastParagraph(rows), status, dialog: common?.dialog ?? null };
    }
    const markEnd = mark.index + mark[0].length;
    const start = markEnd + ((first.text[markEnd] ?? ' ') === ' ' ? 1 : 0);
    const typed = [sliceRow(first, start), ...rest.map((row) => sliceRow(row, Math.min(start, indentOf(row))))];
    const text = typedText(typed, ghost);
    const transcript = rows.slice(0, top).filter((row) => !hasText(row) || !BLANK_OR_BORDER.test(row.text));
    return {
      transcript,
      entry: lastParagraph(transcript),
      status: lastRows(transcript, STATUS_ROWS),
      composer: { prompt: sliceRow(first, 0, markEnd), text: placeholder?.exec(text)?.[0] === text ? '' : text },
      footer,
      dialog: null,
    };
  };
}

function dialogFinder(config: NonNullable<ScreenConfig['dialog']>): FindDialog {
  const { start, choice, more, layout = 'column' } = config;
  const everyChoice = choice && new RegExp(choice, `${choice.flags}dg`);
  const command = config.command && new RegExp(config.command, `${config.command.flags}d`);
  const find: FindDialog = (screen) => {
    const rows = fromLast(unboxed(screen), start);
    if (rows.length === 0) return null;
    if (!everyChoice) return { ...readQuestion(rows, widthOf(screen)), layout };
    const perRow = rows.map((row) => [...row.text.matchAll(everyChoice)].map((found) => ({ row, found })));
    const firstRow = perRow.findIndex((matches) => matches.length > 0);
    const choices = perRow.flat().map(({ row, found }) => ({
      label: found.groups?.label?.trim() ?? '',
      selected: Boolean(found.groups?.selected?.trim()) || styleAt(row, found.indices?.groups?.label?.[0] ?? 0).reverse,
    }));
    // Choices that share a row with the question must not bring their moving mark into its text.
    const asked = rows.slice(0, firstRow < 0 ? undefined : firstRow + 1);
    const text = askedText(asked.map((row, index) => sliceRow(row, 0, perRow[index]?.[0]?.found.index)));
    return { text, choices, layout };
  };
  return (screen) => {
    const found = find(screen);
    if (!found) return null;
    const text = more ? found.text.replace(more, '').trimEnd() : found.text;
    const [from, end] = command?.exec(text)?.indices?.groups?.command ?? [];
    return {
      ...found,
      text,
      ...(from !== undefined && end !== undefined && { command: { start: from, end } }),
      ...(more?.test(found.text) && { partial: true }),
    };
  };
}
