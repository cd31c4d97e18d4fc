import type { Heading, ListItem, RootContent } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { DroverError } from '../system/errors.ts';
import { readUserFile } from '../system/files.ts';
import { oneLine, plainText } from '../system/text.ts';
import { findFault, MAX_TASKS } from './graph.ts';

export interface PlannedTask {
  id: string;
  title: string;
  description: string;
  after: string[];
  done: boolean;
}

export interface Plan {
  /** The text above the first task. */
  preamble: string;
  tasks: PlannedTask[];
}

type Located = PlannedTask & { line: number };

const CHECKBOX = /^\s*(?:[-*+]|\d+[.)])\s+\[(\s*|\s*[xX]\s*)\](?![([:])\s*(.*)$/;
const TASK_HEADING = /^[*_]*Task\s+(\d+)[*_]*\s*[:：][*_]*\s*(.*?)[*_]*$/i;
const ID = /^[*`]*([\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63})[*`]*:[*`]*\s+(\S.*)$/u;
const AFTER = /\(after\s*:([^()]*)\)\.?/i;

export function readPlan(path: string): Plan {
  return parsePlan(readUserFile(path, 'plan'), path);
}

/** `name` is what errors call the plan. */
export function parsePlan(text: string, name: string): Plan {
  const refuse = (line: number | null, why: string, ...hints: string[]): DroverError =>
    new DroverError('usage', `${name}${line === null ? '' : `, line ${line}`}: ${why}`, ...hints);
  const lines = tidy(text).split('\n');
  // Counted roughly first, since parsing a huge plan is slow.
  const headed = lines.filter((line) => /^#+\s+Task\s+\d+\s*:/i.test(line)).length;
  const tooMany = refuse(null, `a plan may have at most ${MAX_TASKS.toLocaleString('en')} tasks.`);
  if ((headed || lines.filter((line) => /^\S/.test(line) && CHECKBOX.test(line)).length) > MAX_TASKS) throw tooMany;

  const blocks = fromMarkdown(lines.join('\n')).children;
  const fromHeadings = headingTasks(blocks, lines);
  const tasks = fromHeadings.length > 0 ? fromHeadings : checkboxTasks(blocks, lines);
  const [first] = tasks;
  if (!first)
    throw refuse(null, 'the plan has no tasks.', 'Write each as a checkbox:  - [ ] parser: Parse the config file');
  if (tasks.length > MAX_TASKS) throw tooMany;
  const untitled = tasks.find(({ title }) => title === '');
  if (untitled) throw refuse(untitled.line, 'the task has no title.');
  const fault = findFault(tasks);
  if (fault) throw refuse(fault.task.line, fault.why);
  return { preamble: slice(lines, 1, first.line - 1), tasks: tasks.map(({ line: _, ...task }) => task) };
}

/** Blanks out front matter and mends a bullet with no space or an odd one, keeping every line where it was. */
function tidy(text: string): string {
  return plainText(text)
    .replace(/^(---|\+\+\+)[ \t]*\n(?=[\w"'#])(?:(?![-*+] \[).*\n)*?(\1|\.\.\.)[ \t]*$/my, (block) =>
      block.replace(/.+/g, ''),
    )
    .replace(/^([-*+•])[^\S\n\t]?(?=\[[ \u00a0xX]?\])/gm, (_, bullet: string) => `${bullet === '•' ? '-' : bullet} `);
}

function checkboxTasks(blocks: readonly RootContent[], lines: readonly string[]): Located[] {
  const found = outermostCheckboxes(blocks, lines).map(({ item, mark, text }) => {
    const { start, end } = linesOf(item);
    const { rest, after } = takeAfter(text);
    const named = ID.exec(rest);
    const description = slice(lines, start + 1, end);
    return {
      id: named?.[1],
      title: named?.[2] ?? rest,
      description,
      after: after ?? [],
      done: /x/i.test(mark),
      line: start,
    };
  });
  const taken = new Set(found.map(({ id }) => id));
  return found.map((task, index) => {
    const number = String(index + 1);
    return { ...task, id: task.id ?? (taken.has(number) ? `task-${number}` : number) };
  });
}

/** A checkbox under a plain bullet, such as a phase's name, is a task too; one under another checkbox is a step. */
function outermostCheckboxes(
  blocks: readonly RootContent[],
  lines: readonly string[],
): { item: ListItem; mark: string; text: string }[] {
  return blocks
    .flatMap((block) => (block.type === 'list' ? block.children : []))
    .flatMap((item) => {
      const match = CHECKBOX.exec(lines[linesOf(item).start - 1] ?? '');
      return match ? [{ item, mark: match[1] ?? '', text: match[2] ?? '' }] : outermostCheckboxes(item.children, lines);
    });
}

function headingTasks(blocks: readonly RootContent[], lines: readonly string[]): Located[] {
  const headings = blocks.flatMap((block, index) =>
    block.type === 'heading' ? { block, index, match: TASK_HEADING.exec(headingText(block, lines)) } : [],
  );
  const tasks: Located[] = [];
  for (const [position, { block, index, match }] of headings.entries()) {
    if (!match) continue;
    const next = headings.slice(position + 1).find((other) => other.match || other.block.depth <= block.depth);
    const { rest, after } = takeAfter(match[2] ?? '');
    const steps = outermostCheckboxes(blocks.slice(index, next?.index), lines);
    const previous = tasks.at(-1);
    tasks.push({
      id: String(Number(match[1])),
      title: rest,
      description: slice(lines, linesOf(block).end + 1, next ? linesOf(next.block).start - 1 : lines.length),
      after: after?.map((id) => id.replace(/^0+(?=\d)/, '')) ?? (previous ? [previous.id] : []),
      done: steps.length > 0 && steps.every(({ mark }) => /x/i.test(mark)),
      line: linesOf(block).start,
    });
  }
  return tasks;
}

function headingText(heading: Heading, lines: readonly string[]): string {
  return (lines[linesOf(heading).start - 1] ?? '').replace(/^\s*#*\s*|\s+#*\s*$/g, '');
}

/** `after` is null when the text does not say, and empty for `(after: none)`. */
function takeAfter(text: string): { rest: string; after: string[] | null } {
  const listed = AFTER.exec(text)?.[1];
  const ids = listed?.replace(/\btasks?\s+(?=\d)|[`*]/gi, '').split(/\s+and\s+|[\s,;，、]+/);
  const after = ids?.filter((id) => id !== '' && !/^(none|nothing|-)$/i.test(id));
  return { rest: oneLine(text.replace(AFTER, '')), after: after ? [...new Set(after)] : null };
}

function linesOf(node: RootContent): { start: number; end: number } {
  return { start: node.position?.start.line ?? 0, end: node.position?.end.line ?? 0 };
}

/** Lines `from` to `to`, counted from 1, without the indent that they share. */
function slice(lines: readonly string[], from: number, to: number): string {
  const chosen = lines.slice(from - 1, to);
  const indent = chosen.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return chosen
    .map((line) => line.slice(indent).trimEnd())
    .join('\n')
    .trim();
}
