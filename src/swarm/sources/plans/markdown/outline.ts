import type { RootContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';

// Finds the headings and checkboxes of a plan. Lines are counted from 1.

export interface Checkbox {
  start: number;
  end: number;
  /** What stands between the brackets, trimmed. */
  mark: string;
  text: string;
}

export interface Outline {
  headings: { start: number; end: number; depth: number; text: string }[];
  /** The outermost ones: a checkbox under a plain bullet counts, and one under another checkbox is a step of it. */
  checkboxes: Checkbox[];
  fences: { start: number; end: number; language: string; closed: boolean }[];
}

const CHECKBOX = /^(\s*)([-*+•–]|\d+[.)])?\s*\[(\s*(?:[xX✓✔√~/>?!-]\ufe0f?\s*)?)\](?![([:])\s*(.*)$/u;

/** Indenting a list does not make it code, as it would in strict Markdown. Inline marks are of no interest here. */
const UNUSED = ['codeIndented', 'attention', 'labelStartImage', 'labelStartLink', 'labelEnd', 'definition'];

const PART_LINES = 500;

export function outlineOf(lines: readonly string[]): Outline {
  const outline: Outline = { headings: [], checkboxes: [], fences: [] };
  let offset = 0;
  const visit = (node: RootContent, top: boolean): void => {
    const [start, end] = [offset + (node.position?.start.line ?? 0), offset + (node.position?.end.line ?? 0)];
    const line = lines[start - 1] ?? '';
    if (node.type === 'heading' && top) {
      const text = line.trim().replace(/^#+|\s#+$/g, '');
      outline.headings.push({ start, end, depth: node.depth, text: text.trim() });
    } else if (node.type === 'code') {
      const closed = end > start && /^\s*(```+|~~~+)\s*$/.test(lines[end - 1] ?? '');
      outline.fences.push({ start, end, language: node.lang ?? '', closed });
    } else if (node.type === 'list' || node.type === 'listItem') {
      const box = node.type === 'listItem' && CHECKBOX.exec(line);
      if (box) outline.checkboxes.push({ start, end, mark: box[3]?.trim() ?? '', text: box[4] ?? '' });
      else for (const child of node.children) visit(child, false);
    }
  };
  const meant = lines.map(asMeant);
  // The parser's time grows with the square of a document's length, so a long plan is read a part at a time.
  for (let size = PART_LINES; offset < meant.length; ) {
    const part = meant.slice(offset, offset + size).join('\n');
    const blocks = fromMarkdown(part, { extensions: [{ disable: { null: UNUSED } }] }).children;
    // The last block may go on in the next part, and is read again with that.
    const cut = offset + size < meant.length ? blocks.pop() : undefined;
    if (cut && blocks.length === 0) {
      size *= 8;
      continue;
    }
    for (const block of blocks) visit(block, true);
    offset += cut ? (cut.position?.start.line ?? 1) - 1 : size;
    size = PART_LINES;
  }
  return outline;
}

export function isCheckbox(line: string): boolean {
  return CHECKBOX.test(line);
}

/** The line in the strict Markdown that its writer meant. */
function asMeant(line: string): string {
  const spaced = line.replace(/[^\S\t]/g, ' ');
  const box = CHECKBOX.exec(spaced);
  if (box) return `${box[1]}- [ ] task`;
  // A tag such as <details> would swallow the list under it. A comment is meant to.
  return spaced.replace(/^(\s*)<(?!!--).*/, '$1***').replace(/^(#+)(?=Task\b)/i, '$1 ');
}
