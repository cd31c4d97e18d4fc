import { oneLine } from '../../../../system/text.ts';
import { refusal } from '../reading.ts';
import {
  findAfter,
  keyOf,
  type Reference,
  type Statement,
  statementsOfPlan,
  statementsOfTask,
} from './dependencies.ts';
import type { Document } from './document.ts';
import type { Entry, Owners } from './entries.ts';

// Turns the dependencies that a plan states into links between its tasks.

const MAX_LINKS = 200_000;

export interface Links {
  /** Each task's prerequisites, by id. */
  after: Map<Entry, Set<string>>;
  /** The entries that have an `(after: …)`, and its text. */
  written: Map<Entry, string>;
  doubts: { line: number; text: string; why: string }[];
}

/** Refuses an `(after: …)` that could mean several tasks. */
export function linksOf(plan: Document, entries: readonly Entry[], owners: Owners): Links {
  const links: Links = { after: new Map(entries.map((entry) => [entry, new Set()])), written: new Map(), doubts: [] };
  const places = new Map(entries.map((entry, place) => [entry, place]));
  const byName = new Map<string, Entry[]>();
  for (const entry of entries.filter(({ isText, done }) => !isText || done))
    for (const key of new Set([entry.name, entry.id].map(keyOf)))
      byName.get(key)?.push(entry) ?? byName.set(key, [entry]);
  const isName = (word: string): boolean => byName.has(keyOf(word));
  let count = 0;
  const spend = (more: number, line: number): void => {
    count += more;
    if (count > MAX_LINKS) throw refusal(plan.name, `line ${line}`, 'the plan states too many dependencies.');
  };

  /** Where numbers restart, a task means the one in its own section. */
  const find = (name: string, from?: Entry): Entry[] => {
    const all = byName.get(keyOf(name)) ?? [];
    const exact = all.filter((each) => each.name === name);
    const near = all.filter(({ block, number }) => number && block.parent === from?.block.parent);
    return [exact, near].find(({ length }) => length === 1) ?? all;
  };
  const link = (later: readonly Entry[], earlier: readonly Entry[], line: number, isArrow = false): void => {
    const needed = earlier.flatMap(withParts);
    for (const task of later.flatMap(withParts)) {
      spend(needed.length, line);
      for (const each of needed) {
        const isBackwards = each.block.start >= task.block.start;
        // A part that names its own whole does not wait for itself, nor for the parts after it.
        if (
          isBackwards &&
          (isArrow || earlier.some((named) => named === task.whole || (named === task && each === task)))
        )
          continue;
        if (!each.leftOut) links.after.get(task)?.add(each.id);
        else if (!each.done && !task.done && !task.leftOut && each.parts.length === 0 && earlier.includes(each))
          links.doubts.push({ line, text: task.id, why: `will go ahead without ${each.id}, which is left out.` });
      }
    }
  };
  const follow = ({ later, earlier, isArrow }: Statement, line: number, own?: Entry): void => {
    const [waiting, needed] = [later, earlier].map((references) =>
      references
        ? references.flatMap(([from, to = from]: Reference) => {
            const [first, last] = [find(from, own), find(to, own)];
            const [start = 0, end = 0] = [first[0], last[0]].map((each) => each && places.get(each));
            if (first.length === 1 && last.length === 1) {
              spend(Math.abs(end - start), line);
              return entries.slice(start, end + 1);
            }
            const why = 'is not the id of exactly one task, so that dependency is ignored.';
            if (own && !own.done) links.doubts.push({ line, text: first.length === 1 ? to : from, why });
            return [];
          })
        : own && [own],
    );
    link(waiting ?? [], needed ?? [], line, isArrow);
  };

  for (const [index, text] of plan.lines.entries()) {
    const [line, own] = [index + 1, owners[index + 1]];
    if (!own) for (const statement of statementsOfPlan(text)) follow(statement, line);
    if (!own || own.isText || plan.isCode(line)) continue;
    const isTitle = line === own.block.start;
    let prose = isTitle ? own.title : text;
    for (const { text: found, names } of findAfter(prose, isName)) {
      // It stands in the title, or ends a line that the title has wrapped onto.
      if (links.written.has(own) || !(isTitle || (text.trimEnd().endsWith(found) && wrapsOnto(plan.lines, own, line))))
        continue;
      if (!names || (own.done && !names.every(isName))) {
        if (!own.done)
          links.doubts.push({ line, text: oneLine(found, 60), why: 'names no task, so it is taken for text.' });
        continue;
      }
      links.written.set(own, found);
      prose = prose.replace(found, '');
      for (const name of names) {
        const named = find(name, own);
        if (named.length > 1) {
          const why = `"${name}" could be the task of line ${named[0]?.block.start} or of line ${named[1]?.block.start}.`;
          throw refusal(plan.name, `line ${line}`, why, 'Give each an id of its own.');
        }
        // An unknown id, or the task's own, is refused with the other faults of the graph.
        if (named.length === 0 || named[0] === own) for (const task of withParts(own)) links.after.get(task)?.add(name);
        else link([own], named, line);
      }
    }
    for (const statement of statementsOfTask(prose, isTitle, isName)) follow(statement, line, own);
  }
  return links;
}

function withParts(entry: Entry): Entry[] {
  return [entry, ...entry.parts.flatMap(withParts)];
}

/** Whether the line is in the entry's first paragraph. */
function wrapsOnto(lines: readonly string[], { block }: Entry, line: number): boolean {
  let at = line - 1;
  while (at > block.start && lines[at - 1]?.trim()) at--;
  while (at > block.start && !lines[at - 1]?.trim()) at--;
  return at === block.start;
}
