import type { Dialog } from './reading.ts';
import { lastMatch, type Row, sliceRow, styleAt, textOf, textWhere } from './rows.ts';
import { hasStyle, type StyleName } from './styles.ts';

/** A screen cut into its parts. Finding them is a program's own business; judging them is left to rules. */
export interface Layout {
  /** What has been said and done, above the live parts. */
  transcript: readonly Row[];
  /** The newest thing in the transcript. Anything above it is history. */
  entry: readonly Row[];
  /** The live rows above the composer, where a spinner goes. */
  status: readonly Row[];
  composer: Composer | null;
  footer: readonly Row[];
  dialog: Question | null;
}

export interface Composer {
  /** What shows the input mode, usually a mark such as `>`. */
  prompt: Row;
  text: string;
}

/** A dialog before a rule has named its kind. */
export type Question = Omit<Dialog, 'kind'>;

export const NO_PARTS: Layout = { transcript: [], entry: [], status: [], composer: null, footer: [], dialog: null };

/** A line from the left margin, perhaps with a label in it. What people and models write is always indented. */
export const RULE = /^─(?:─{2,}|─* .* ─+)$/;

/** A draft too tall for its box has lost its prompt, and the rule above says so. */
const SCROLLED = /^─+ ↑ \d+ more /;

interface RuledComposer {
  above: Row[];
  composer: Composer;
  footer: Row[];
}

/** Finds a composer between the last two rules, whose first row starts with a two-column prompt. */
export function ruledComposer(rows: readonly Row[], prompt: RegExp): RuledComposer | null {
  const bottom = lastMatch(rows, RULE);
  const top = lastMatch(rows, RULE, bottom);
  const inside = rows.slice(top + 1, bottom);
  const [first, ...rest] = inside;
  if (top < 0 || !first || rest.some((row) => /^ ?\S/.test(row.text))) return null;
  if (!prompt.test(first.text) && !SCROLLED.test(rows[top]?.text ?? '')) return null;
  const typed = inside.map((row) => sliceRow(row, 2));
  const text = typedText(typed, 'dim');
  return {
    above: rows.slice(0, top),
    composer: { prompt: sliceRow(first, 0, 2), text },
    footer: rows.slice(bottom + 1),
  };
}

/** What was typed into these rows, leaving out placeholders and suggestions, which have the `ghost` style. */
export function typedText(rows: readonly Row[], ghost: StyleName): string {
  const solid = rows
    .map((row) => textWhere(row, (style) => !hasStyle(style, ghost)))
    .join('\n')
    .trimEnd();
  const [first] = rows;
  if (solid === '' || !first) return '';
  // A drawn cursor takes the ghost style off the first letter.
  const onlyCursor = [...solid].length === 1 && styleAt(first, 0).reverse;
  if (onlyCursor && textOf(rows).trimEnd() !== solid) return '';
  return solid;
}
