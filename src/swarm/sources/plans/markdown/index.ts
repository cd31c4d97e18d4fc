import { oneLine, present } from '../../../../system/text.ts';
import type { PlannedTask, Reading } from '../reading.ts';
import { findTerms, type TermLine, termsOf } from '../terms.ts';
import { type Document, parseDocument } from './document.ts';
import { doubtsOf, warningsOf } from './doubts.ts';
import { type Entry, entriesOf, type Owners } from './entries.ts';
import { formOf, PARALLEL, withOrder } from './form.ts';
import { giveIds } from './ids.ts';
import { leftOutOf } from './left-out.ts';
import { type Links, linksOf } from './links.ts';
import { dedented, mainSections, shareText } from './sections.ts';

const STORY = /^\[(US\d[\w.]*)\] (?=\S)/;
/** Lines that say what a task is for, and ask for no work. */
const NO_WORK = /^[\s*_`-]*(?:$|(?:requirements|validates|depends|boundary|verify|changes-tests)[*_`]*:)/i;
const NOT_UNDERSTOOD = {
  verify: 'is taken for advice to the worker, and is not run. For a check, write only a command, in backticks.',
  changesTests: 'allows nothing, since it gives no reason or reads as a no. To allow changes, say what will change.',
};

export function readMarkdown(text: string, name: string): Reading {
  const plan = parseDocument(text, name);
  const entries = entriesOf(plan);
  giveIds(entries);
  const owners = new Array<Entry | undefined>(plan.lines.length + 1);
  for (const entry of entries) owners.fill(entry, entry.block.start, entry.end + 1);
  const bodies = new Map(entries.map((entry) => [entry, [] as string[]]));
  for (const [index, line] of plan.lines.entries()) {
    const owner = owners[index + 1];
    if (owner && index >= owner.block.start && !(index === owner.block.start && /^(?:=+|-+)$/.test(line)))
      bodies.get(owner)?.push(line);
  }
  for (const entry of entries.filter(({ done, leftOut }) => !done && !leftOut)) {
    if (entry.parts.length === 0 || !bodies.get(entry)?.every((line) => NO_WORK.test(line))) continue;
    const parts = entry.parts.filter(({ leftOut }) => !leftOut);
    if (parts.length > 0)
      entry.leftOut = `it only heads its parts, which are ${parts.every(({ done }) => done) ? 'done' : 'the tasks'}`;
    // Its title may be the work, with an optional test under it, or may only head what is optional.
    else entry.doubt = 'is taken for work to do, though all its parts are left out. If that is wrong, mark it [SKIP].';
  }

  const chosen = entries.filter(({ leftOut }) => !leftOut);
  const links = linksOf(plan, entries, owners);
  const { terms, unread } = termsByTask(plan, owners);
  const { preamble, textOf } = shareText(
    chosen.map(({ block }) => block),
    plan,
    (line) => owners[line]?.isText ?? !owners[line],
  );
  const tasks = chosen.map((entry): PlannedTask => {
    const { whole, parts } = entry;
    const after = links.written.get(entry) ?? '';
    const title = oneLine(entry.title.replace(after, '').replace(PARALLEL, ''));
    const story = STORY.exec(title)?.[1];
    const body = dedented(bodies.get(entry) ?? []);
    const context = textOf(entry.block);
    const description = present([
      entry.title.includes(after) ? body : body.replace(after, '').trim(),
      story && `It is for the user story ${story}.`,
      parts.length > 0 &&
        `Its parts are not for this task: ${oneLine(parts.map((part) => part.title).join('; '), 1000)}`,
      whole && `It is one part of "${oneLine(whole.title, 200)}".`,
      whole && dedented(bodies.get(whole)?.slice(0, 50) ?? []).slice(0, 2000),
      context.length > 0 && `From its section of the plan:\n${context.join('\n\n')}`,
    ]).join('\n\n');
    const own = termsOf(terms.get(entry) ?? []);
    return {
      id: entry.id,
      title: title.replace(STORY, ''),
      description,
      after: [...(links.after.get(entry) ?? [])],
      status: entry.done ? 'done' : 'open',
      where: `line ${entry.block.start}`,
      ...(own && { terms: own }),
    };
  });

  const { format, ordered } = formOf(plan, entries);
  const order =
    ordered && (links.written.size === 0 || chosen.some(({ block }) => !block.box)) ? 'written' : 'parallel';
  const doubts = [...unread, ...links.doubts, ...doubtsOf(plan, entries, owners)];
  for (const { block, id, doubt, done } of chosen)
    if (doubt && !done) doubts.push({ line: block.start, text: id, why: doubt });
  const warnings = warningsOf(name, doubts);
  if (order === 'parallel' && chosen.some(({ title }) => PARALLEL.test(title)))
    warnings.push(`${name} uses (after: …), so its phases and [P] marks give no order.`);
  return {
    format,
    order,
    preamble,
    tasks: withOrder(plan, tasks, chosen, links, order === 'written'),
    leftOut: leftOutOf(plan, entries, owners),
    sections: mainSections(
      plan,
      chosen.flatMap(({ block, done }) => (done ? [] : block)),
    ),
    warnings,
  };
}

/** The `verify:` and `changes-tests:` lines of each task, and those that were not taken for that. */
function termsByTask({ lines }: Document, owners: Owners): { terms: Map<Entry, TermLine[]>; unread: Links['doubts'] } {
  const terms = new Map<Entry, TermLine[]>();
  const unread = findTerms(lines).flatMap((each) => {
    const task = owners[each.line];
    // On its first line, "verify" is the task's id.
    if (task && (task.block.start === each.line || task.done || (task.leftOut && task.parts.length === 0))) return [];
    if (!task || task.leftOut)
      return each.value === null ? [] : { ...each, why: 'is under no task, so it is ignored. Indent it under one.' };
    terms.get(task)?.push(each) ?? terms.set(task, [each]);
    return each.value === null ? { ...each, why: NOT_UNDERSTOOD[each.term] } : [];
  });
  const inTitles = [...new Set(owners)].flatMap((task) => {
    const text =
      task && !task.done && !task.leftOut && /\((verify|changes-tests):[^()]*(?:\([^()]*)?\)/i.exec(task.title)?.[0];
    return text
      ? { line: task.block.start, text, why: 'is taken for part of the title. Give it a line under the task.' }
      : [];
  });
  return { terms, unread: [...unread, ...inTitles] };
}
