import { type Layout, NO_PARTS, RULE, typedText } from './layout.ts';
import { hasText, plainRow, type Row, sliceRow, styleAt } from './rows.ts';
import { hasStyle } from './styles.ts';

// Grok's minimal mode has no frames and no margins. Replies can look like anything, so it is read from the bottom up.

/** The one live row over the composer. A resize leaves old copies of it in the transcript. */
const STATUS = /^(?:minimal · |[\u2801-\u28ff] |[○◎◉●] \d+ \w+.* still running)/;
/** With any other mark, such as the `?` of a search, the row is no composer. */
const PROMPT = /^[❯!](?: |$)/;
const COMPLETING = /^\/\S*$|(?:^|\s)@\S*$/;

/** Null unless the screen ends in a status row, the composer, and the model's row or a list of completions. */
export function minimalLayout(rows: readonly Row[]): Layout | null {
  const top = rows.findLastIndex((row, index) => PROMPT.test(row.text) && STATUS.test(rows[index - 1]?.text ?? ''));
  const end = rows.findIndex((row, index) => index > top && /^\S/.test(row.text));
  const [first, under] = [rows[top], rows[end]];
  if (!first || !under) return null;
  const typed = rows.slice(top, end).map((row) => sliceRow(row, 2));
  const text = typedText(typed, 'italic');
  // The user's own status line can follow.
  const footer = rows.slice(end).filter(hasText);
  const isLowest = isModelRow(under) && footer.length <= 6 && !footer.some((row) => /^[┃─]/.test(row.text));
  if (!isLowest && !(RULE.test(under.text) && COMPLETING.test(text))) return null;
  const transcript = rows.slice(0, top - 1);
  return {
    ...NO_PARTS,
    transcript,
    entry: lastEntry(transcript.filter((row) => hasText(row) && !STATUS.test(row.text))),
    status: rows.slice(top - 1, top),
    composer: { prompt: sliceRow(first, 0, 1), text },
    footer: isLowest ? footer : [],
  };
}

/** Its parts are set apart by faint dots. */
function isModelRow(row: Row): boolean {
  const dot = row.text.indexOf(' · ');
  return dot > 0 && styleAt(row, dot + 1).dim;
}

/**
 * A turn that went well ends in a faint row. Otherwise the last rows are an error, in colour, or the prompt, in bold.
 * They are given the marks that they have in the full screen, which the rules know.
 */
function lastEntry(rows: readonly Row[]): Row[] {
  const isError = (row: Row): boolean =>
    [0, row.text.length - 1].every((at) => hasStyle(styleAt(row, at), 'colored') && !styleAt(row, at).bold);
  const [first, ...rest] = rows.slice(rows.findLastIndex((row) => !isError(row)) + 1);
  if (first) return [plainRow(`┃ ${first.text}`), ...rest];
  const last = rows.at(-1);
  return last && styleAt(last, 0).bold && styleAt(last, last.text.length - 1).bold ? [plainRow(`❯ ${last.text}`)] : [];
}
