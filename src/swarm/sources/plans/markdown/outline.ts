import type { RootContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { type Checkbox, checkboxIn, splitCheckbox, usesSigns } from './marks.ts';

// Finds the headings and checkboxes of a plan. Lines are counted from 1.

export interface Block {
  start: number;
  /** The last line of all that stands under it. */
  end: number;
  text: string;
  /** 1 to 6 for a heading, and more for a label. */
  depth: number;
  box?: Checkbox;
  /** The checkbox that it is indented under, or else its section. */
  parent?: Block | undefined;
}

export interface Outline {
  /** In the order of their lines. */
  blocks: Block[];
  fences: { start: number; end: number; language: string; closed: boolean }[];
  /** The lines of plain bullets that stand level with checkboxes, and have none under them. */
  bullets: number[];
}

/** The depth of a line that serves as a heading without being one: a bold line, "Backend:", or a bullet over checkboxes. */
export const LABEL = 7;

const BOLD_LINE =
  /^(?:\*\*[^*]+\*\*|__[^_]+__):?(?: \([^()]*\))?:?\s*$|^(?:phase|stage|milestone|priority) \d+\b(?!.*\.\s*$)/i;

/** Indenting a list does not make it code, as it would in strict Markdown. Inline marks are of no interest here. */
const UNUSED = ['codeIndented', 'attention', 'labelStartImage', 'labelStartLink', 'labelEnd', 'definition'];

const PART_LINES = 500;

export function outlineOf(lines: readonly string[]): Outline {
  const outline: Outline = { blocks: [], fences: [], bullets: [] };
  const signs = usesSigns(lines);
  let offset = 0;
  const lineOf = (node: RootContent): string => lines[offset + (node.position?.start.line ?? 0) - 1] ?? '';
  const visit = (node: RootContent, top: boolean, parent?: Block, amongBoxes = false): void => {
    const [start, end] = [offset + (node.position?.start.line ?? 0), offset + (node.position?.end.line ?? 0)];
    const line = lineOf(node);
    if (node.type === 'heading' && top) {
      const text = line.trim().replace(/^#+|\s#+$/g, '');
      outline.blocks.push({ start, end, depth: node.depth, text: text.trim() });
    } else if (node.type === 'code') {
      const closed = end > start && /^\s*(```+|~~~+)\s*$/.test(lines[end - 1] ?? '');
      outline.fences.push({ start, end, language: node.lang ?? '', closed });
    } else if (node.type === 'list') {
      const boxes = node.children.some((item) => checkboxIn(lineOf(item), signs));
      for (const child of node.children) visit(child, false, parent, boxes);
    } else if (node.type === 'listItem') {
      // Among checkboxes, `- [o] Parse it` is one too, though its mark is unknown.
      const box = checkboxIn(line, signs) ?? (amongBoxes && !parent ? splitCheckbox(line) : null);
      const block = box ? { start, end, text: box.text, depth: Infinity, box, parent } : undefined;
      const count = block ? outline.blocks.push(block) : outline.blocks.length;
      for (const child of node.children) visit(child, false, block ?? parent);
      if (!block && !parent && outline.blocks[count]?.depth === Infinity)
        outline.blocks.splice(count, 0, { start, end, depth: LABEL + 1, text: line.trim().replace(/^\S+\s+/, '') });
      else if (!block && !parent && amongBoxes) outline.bullets.push(start);
    } else if (top && node.type !== 'html') {
      const last = lines[end - 1]?.trim() ?? '';
      const leadsIn = /[:：][*_]*$/.test(last) && checkboxIn(lines[end]?.trim() || (lines[end + 1] ?? ''), signs);
      if (node.type !== 'blockquote' && (BOLD_LINE.test(last) || leadsIn))
        outline.blocks.push({ start: end, end, depth: LABEL, text: last });
    }
  };
  const meant = withoutInnerFences(lines).map((line) => asMeant(line, signs));
  // The parser's time grows with the square of a document's length, so a long plan is read a part at a time.
  for (let size = PART_LINES; offset < meant.length; ) {
    const part = meant.slice(offset, offset + size).join('\n');
    const blocks = fromMarkdown(part, { extensions: [{ disable: { null: UNUSED } }] }).children;
    // The last block, or item of a list, may go on in the next part, and is read again with that.
    const last = blocks.at(-1);
    const cut =
      offset + size < meant.length
        ? (last?.type === 'list' && last.children.length > 1 ? last.children : blocks).pop()
        : undefined;
    if (cut && blocks.length === 0) {
      size *= 8;
      continue;
    }
    for (const block of blocks) visit(block, true);
    offset += cut ? (cut.position?.start.line ?? 1) - 1 : size;
    size = PART_LINES;
  }
  nest(outline.blocks, lines.length);
  return outline;
}

/** Puts each block in its section. A section lasts until the next one that is no deeper; a bullet's end is known. */
function nest(blocks: readonly Block[], lastLine: number): void {
  const open: Block[] = [];
  for (const block of blocks) {
    for (let last = open.at(-1); last && (last.depth >= block.depth || last.end < block.start); last = open.at(-1)) {
      last.end = Math.min(last.end, block.start - 1);
      open.pop();
    }
    block.parent ??= open.at(-1);
    if (block.depth <= LABEL) block.end = lastLine;
    if (!block.box) open.push(block);
  }
}

/**
 * A `markdown` fence often quotes a document that has fences of its own, the first of which would end it. An inner fence
 * opens where it names a language. One that follows a blank line or a colon is guessed to, unless that would hide a task.
 */
function withoutInnerFences(lines: readonly string[]): string[] {
  const meant = [...lines];
  let outer: { marks: string; quotes: boolean; depth: number; inner: number[]; guessed?: boolean } | null = null;
  for (const [at, line] of lines.entries()) {
    if (outer?.guessed && /^#+\s*Task\s+\d/i.test(line)) outer = null;
    const [, marks, language] = /^(`{3,}|~{3,})\s?([^`]*)$/.exec(line.trim()) ?? [];
    if (!marks || (outer && !marks.startsWith(outer.marks))) continue;
    if (!outer) outer = { marks, quotes: /^(md|markdown)$/i.test(language ?? ''), depth: 1, inner: [] };
    else if (outer.quotes) {
      const guess = !language && outer.depth === 1 && /^$|:\**$/.test(lines[at - 1]?.trim() ?? '');
      outer.guessed ||= guess;
      outer.depth += language || guess ? 1 : -1;
      if (outer.depth > 0) outer.inner.push(at);
      else for (const each of outer.inner) meant[each] = '';
      if (outer.depth === 0) outer = null;
    } else if (!language) outer = null;
  }
  return meant;
}

/** The line in the strict Markdown that its writer meant. */
function asMeant(line: string, signs: boolean): string {
  const spaced = line.replace(/[^\S\t]/g, ' ');
  const box = checkboxIn(spaced, signs);
  if (box) return `${box.indent}- [ ] task`;
  // A bold line would be taken for the rest of the checkbox above it.
  if (BOLD_LINE.test(spaced)) return '***';
  // A tag such as <details> would swallow the list under it. A comment is meant to.
  return spaced.replace(/^(\s*)<(?!!--).*/, '$1***').replace(/^(#+)(?=Task\b)/i, '$1 ');
}
