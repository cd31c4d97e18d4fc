import type { DroverError } from '../../../../system/errors.ts';
import { oneLine, plainText } from '../../../../system/text.ts';
import { MAX_TASKS } from '../../../tasks/graph.ts';
import { type PlannedTask, type Reading, refusal } from '../reading.ts';
import { findTerms, type TermLine, termsOf } from '../terms.ts';
import { type Checkbox, isCheckbox, type Outline, outlineOf } from './outline.ts';

type Located = Omit<PlannedTask, 'status' | 'where'> & { done: boolean; line: number; end: number };

const TASK_HEADING = /^[*_]*Task\s+(\d+(?:\.\d+)*[a-z]?)[*_]*\s*(?:[:：]|[.–—-]\s)[*_]*\s*(.*?)[*_]*$/i;
const ID = /^[*`]*([\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63})[*`]*(?::[*`]*\s+|：\s*)(\S.*)$/u;
const AFTER = /[(（]after\s*[:：]([^()（）]*)[)）]\.?/i;
const DONE = /^[x✓✔√]/i;
const NOT_UNDERSTOOD = {
  verify: 'is taken for advice to the worker, and is not run. For a check, write only a command, in backticks.',
  changesTests: 'allows nothing, since it gives no reason or reads as a no. To allow changes, say what will change.',
};

export function readMarkdown(text: string, name: string): Reading {
  const refuse = (line: number | null, why: string, ...hints: string[]): DroverError =>
    refusal(name, line === null ? null : `line ${line}`, why, ...hints);
  const written = withoutFrontMatter(plainText(text)).split('\n');
  // Counted roughly first, since parsing a huge plan is slow.
  const headed = written.filter((line) => /^#+\s+Task\s+\d/i.test(line)).length;
  const tooMany = refuse(null, `a plan may have at most ${MAX_TASKS.toLocaleString('en')} tasks.`);
  if ((headed || written.filter((line) => /^\S/.test(line) && isCheckbox(line)).length) > MAX_TASKS) throw tooMany;

  const { lines, outline } = unwrapped(written);
  const runaway = outline.fences.find(
    ({ closed, start, end }) => !closed && lines.slice(start, end).some(looksLikeTask),
  );
  if (runaway) throw refuse(runaway.start, 'this code fence is never closed, so it hides the tasks below it.');
  const fromHeadings = headingTasks(outline, lines);
  const odd = fromHeadings.length === 0 && outline.checkboxes.find(({ mark }) => mark !== '' && !DONE.test(mark));
  if (odd)
    throw refuse(
      odd.start,
      `it is not clear what [${odd.mark}] means.`,
      'Write [ ] for a task to do, or [x] for one to leave out.',
    );

  const tasks = fromHeadings.length > 0 ? fromHeadings : checkboxTasks(outline.checkboxes, lines);
  const { planned, unread } = withTerms(tasks, findTerms(lines));
  for (const { line, title, done } of tasks) {
    const text = /\((verify|changes-tests):[^)]*\)/i.exec(title)?.[0];
    if (text && !done)
      unread.push({ line, text, why: 'is taken for part of the title. Give it a line under the task.' });
  }
  const warnings = unread.map(({ line, text, why }) => `${name}, line ${line}: "${text}" ${why}`);
  const order = fromHeadings.length > 0 ? 'written' : 'parallel';
  const preamble = slice(lines, 1, (tasks[0]?.line ?? 1) - 1);
  return { format: 'Markdown', order, preamble, tasks: planned, leftOut: [], warnings };
}

/** Gives each task the terms that stand under it. */
function withTerms(
  tasks: readonly Located[],
  found: readonly TermLine[],
): { planned: PlannedTask[]; unread: { line: number; text: string; why: string }[] } {
  const own = new Map<Located, TermLine[]>(tasks.map((task) => [task, []]));
  const unread = found.flatMap((each) => {
    const task = tasks.findLast(({ line }) => line <= each.line);
    // That is a task whose id is "verify".
    if (task?.line === each.line || (task?.done && each.line <= task.end)) return [];
    if (!task || each.line > task.end)
      return each.value === null ? [] : { ...each, why: 'is under no task, so it is ignored. Indent it under one.' };
    own.get(task)?.push(each);
    return each.value === null ? { ...each, why: NOT_UNDERSTOOD[each.term] } : [];
  });
  const planned = [...own].map(([{ line, end: _end, done, ...task }, lines]): PlannedTask => {
    const terms = termsOf(lines);
    return { ...task, status: done ? 'done' : 'open', where: `line ${line}`, ...(terms && { terms }) };
  });
  return { planned, unread };
}

/** Blanks it out, so that every line keeps its number. */
function withoutFrontMatter(text: string): string {
  return text.replace(/^(---|\+\+\+)[ \t]*\n(?=[\w"'#])(?:(?![-*+] \[).*\n)*?(\1|\.\.\.)[ \t]*$/my, (block) =>
    block.replace(/.+/g, ''),
  );
}

/** A fence holds an example, unless it holds the only tasks there are, as in a plan pasted from a chat. */
function unwrapped(written: readonly string[]): { lines: readonly string[]; outline: Outline } {
  const outline = outlineOf(written);
  const hasTasks = outline.checkboxes.length > 0 || outline.headings.some(({ text }) => TASK_HEADING.test(text));
  const [fence, ...others] = outline.fences.filter(({ start, end }) => written.slice(start, end).some(looksLikeTask));
  if (hasTasks || !fence?.closed || others.length > 0 || !/^(md|markdown)$/i.test(fence.language)) {
    return { lines: written, outline };
  }
  const lines = written.map((line, index) => (index + 1 === fence.start || index + 1 === fence.end ? '' : line));
  return { lines, outline: outlineOf(lines) };
}

function looksLikeTask(line: string): boolean {
  return isCheckbox(line) || (line.startsWith('#') && TASK_HEADING.test(line.replace(/^#+\s*/, '')));
}

function checkboxTasks(checkboxes: readonly Checkbox[], lines: readonly string[]): Located[] {
  const found = checkboxes.map(({ start, end, mark, text }) => {
    const { title, description, after } = takeAfter(text, slice(lines, start + 1, end));
    const named = ID.exec(title);
    const task = { description, after: after ?? [], done: DONE.test(mark), line: start, end };
    return { id: named?.[1], title: named?.[2] ?? title, ...task };
  });
  const taken = new Set(found.map(({ id }) => id));
  return found.map((task, index) => {
    const number = String(index + 1);
    return { ...task, id: task.id ?? (taken.has(number) ? `task-${number}` : number) };
  });
}

function headingTasks({ headings, checkboxes }: Outline, lines: readonly string[]): Located[] {
  const sections: { heading: Outline['headings'][number]; id: string; text: string; end: number | null }[] = [];
  for (const heading of headings) {
    const [, id, text = ''] = TASK_HEADING.exec(heading.text) ?? [];
    const open = sections.at(-1)?.end === null ? sections.at(-1) : undefined;
    // "Task 1.1" under "Task 1" is one of its steps.
    if (open && heading.depth > open.heading.depth && (id === undefined || id.startsWith(`${open.id}.`))) continue;
    if (open) open.end = heading.start - 1;
    if (id !== undefined) sections.push({ heading, id: withoutZeros(id), text, end: null });
  }
  const marks = new Map(checkboxes.map(({ start, mark }) => [start, mark]));
  return sections.map(({ heading, id, text, end }, index) => {
    const last = end ?? lines.length;
    const { title, description, after } = takeAfter(text, slice(lines, heading.end + 1, last));
    const steps = lines.slice(heading.end, last).flatMap((_, offset) => marks.get(heading.end + 1 + offset) ?? []);
    const previous = sections[index - 1];
    const done = steps.length > 0 && steps.every((mark) => DONE.test(mark));
    const earlier = { after: after?.map(withoutZeros) ?? [], follows: previous && !after ? [previous.id] : [] };
    return { id, title, description, ...earlier, done, line: heading.start, end: last };
  });
}

function withoutZeros(id: string): string {
  return id.replace(/^0+(?=\d)/, '');
}

/** It stands in the title, or ends a line that the title has wrapped onto. Null if nowhere; empty for `(after: none)`. */
function takeAfter(text: string, body: string): { title: string; description: string; after: string[] | null } {
  const below = AFTER.test(text) ? undefined : new RegExp(`^(?:.+\\n)*?.*?(${AFTER.source})$`, 'imy').exec(body)?.[1];
  const listed = AFTER.exec(below ?? text)?.[1];
  const ids = listed?.replace(/\btasks?\s+(?=\d)|[`*]|#(?=\d)/gi, '').split(/\s+and\s+|[\s,;，、]+/);
  const after = ids?.filter((id) => id !== '' && !/^(none|nothing|-)$/i.test(id));
  return {
    title: oneLine(text.replace(AFTER, '')),
    description: below === undefined ? body : body.replace(below, '').trim(),
    after: after ? [...new Set(after)] : null,
  };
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
