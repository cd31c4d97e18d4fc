import { oneLine } from '../../../../system/text.ts';
import { refusal } from '../reading.ts';
import type { Document } from './document.ts';
import { readHeading, taskHeadings } from './headings.ts';
import { checkboxIn, isToDo, remarkIn, type State, stateOfMark } from './marks.ts';
import { isPartOf, isSpecKitId, numberedHeading, numbersOf, phaseHeading, taskHeading } from './numbers.ts';
import type { Block } from './outline.ts';
import { nameOf, type Purpose, purposesOf, sectionsOf } from './sections.ts';

// Decides which headings and checkboxes are tasks, which are steps of one, and which are neither.

/** A heading or checkbox that is no mere step. */
export interface Entry {
  block: Block;
  /** The last of its lines. Those of its parts are among them. */
  end: number;
  /** Set by `giveIds`, as is `name`. */
  id: string;
  /** What the plan calls it. Unlike an id, several may share one. */
  name: string;
  /** The one that its author wrote. */
  number: string | undefined;
  title: string;
  done: boolean;
  /** Why it is no task, if it is none. */
  leftOut?: string | undefined;
  /** It is no task, but text for the workers. */
  isText?: boolean;
  /** What a reader might not expect of how it was read. */
  doubt?: string | undefined;
  whole?: Entry | undefined;
  parts: Entry[];
}

/** The entry that each line belongs to. */
export type Owners = readonly (Entry | undefined)[];

export function entriesOf(plan: Document): Entry[] {
  const { blocks, legend } = plan;
  const boxes = blocks.filter(({ box }) => box);
  const purposes = purposesOf(plan);
  const asideOf = (block: Block, ...kinds: Purpose[]): Block | undefined =>
    sectionsOf(block).find((section) => kinds.some((kind) => purposes.get(section) === kind));
  const { headings, phases } = taskHeadings(plan, purposes);
  const isHeaded = [...headings.keys()].some((heading) => !(phases?.isMixed && phases.tasks.has(heading)));
  const numbers = numbersOf(boxes.filter((box) => !sectionsOf(box).some((section) => headings.has(section))));
  const work = [...numbers].filter(([box]) => !asideOf(box, 'later', 'criteria') && !box.parent?.box);
  const hasWork = headings.size > 0 || boxes.some((box) => !asideOf(box, 'later', 'criteria'));
  const isSpecKit = work.some(([, { id }]) => isSpecKitId(id));
  const withNumbers = new Set(work.map(([box]) => box.parent));
  const unfinished = new Set<Block | undefined>();
  for (const block of boxes.toReversed())
    if (unfinished.has(block) || isToDo(stateOfMark(block.box?.mark ?? '', legend)))
      for (const each of [block, block.parent, ...sectionsOf(block)]) unfinished.add(each);

  /** Why a checkbox that is under no other is text, and no task. */
  const whyText = (block: Block): string | undefined => {
    if (block.text.startsWith('= ')) return 'it only explains a mark';
    const id = numbers.get(block)?.id;
    // "6.1 Run the tests" is a task under any heading, but "SC-001" is a criterion.
    if (isSpecKitId(id) || (!isSpecKit && work.length > 0 && /^\d+\.\d/.test(id ?? ''))) return undefined;
    const beside = (isHeaded || work.length > 0) && !withNumbers.has(block.parent);
    const section = hasWork ? asideOf(block, 'criteria', ...(beside ? (['checks'] as const) : [])) : undefined;
    if (section) return `it is something to check, under "${oneLine(nameOf(section), 40)}"`;
    const isInPhase = sectionsOf(block).some(({ text }) => /^phase /i.test(text));
    return isSpecKit && beside && !isInPhase ? 'it has no id, nor has anything else in its section' : undefined;
  };

  const entries = new Map<Block, Entry>();
  const byHeading = new Map([...headings].map(([block, { id }]) => [id, block]));
  const listings = new Map<Block, State | undefined>();
  let [covered, previous]: [number, Entry | undefined] = [0, undefined];
  for (const [index, block] of blocks.entries()) {
    const [heading, { box }] = [headings.get(block), block];
    if (!heading && (!box || block.start <= covered)) continue;
    const { id: number, title = block.text } = heading ?? numbers.get(block) ?? {};
    const entry: Entry = { block, end: block.end, id: '', name: '', number, title, done: false, parts: [] };
    const later = asideOf(block, 'later');
    if (later) entry.leftOut = `it is under "${oneLine(nameOf(later), 40)}"`;
    if (!box) {
      const read = readHeading(plan, index, title, headings);
      Object.assign(entry, read, { leftOut: entry.leftOut ?? read.leftOut });
      covered = entry.end;
      entries.set(block, entry);
      continue;
    }
    const state = stateOfMark(box.mark, legend);
    entry.done = state === 'done';
    if (block.parent?.box) {
      entry.whole = entries.get(block.parent);
      if (!entry.whole || entry.whole.leftOut || !isOwnTask(entry, entry.whole, unfinished.has(block))) continue;
    } else {
      // A list of contents, such as "- [x] Task 1: Parse" above the heading of that task.
      const listed = phases?.overview.get(block) ?? byHeading.get(taskHeading(block.text)?.id ?? '');
      if (listed) listings.set(listed, state);
      // A phase that is unticked, though all its tasks are ticked, has something left.
      const isCovered = listed && (headings.has(listed) || entry.done || unfinished.has(listed));
      const why = isCovered ? 'it repeats a heading, under which the work is' : whyText(block);
      if (why || later) Object.assign(entry, { isText: !!why || !number, leftOut: entry.leftOut ?? why });
      // Kiro also writes 2.1 level with 2.
      while (previous && (isSpecKitId(number) || !isPartOf(number, previous.number))) previous = previous.whole;
      // Under "## 1. Storage" the heading is the whole, and 1.0 only comes before 1.1.
      const isFirstStep = number === `${numberedHeading(block.parent?.text ?? '')?.id}.0`;
      [entry.whole, previous] = [previous, isFirstStep ? previous : entry];
      entry.leftOut ??= entry.whole?.leftOut;
    }
    if (!state && !entry.leftOut) {
      const hint = 'Write [ ] for a task to do, [x] for one that is done, or [SKIP] for one to leave out.';
      throw refusal(plan.name, `line ${block.start}`, `it is not clear what [${box.mark}] means.`, hint);
    }
    if (state === 'begun') entry.doubt = `is marked [${box.mark}], which is taken for begun, and so still to do.`;
    if (!entry.done && !isToDo(state)) entry.leftOut ??= `it is marked [${box.mark}], which is taken for ${state}`;
    if (!entry.done) entry.leftOut ??= box.optional ? 'a * marks it as optional' : remarkIn(title);
    if (
      entry.whole?.done &&
      !entry.done &&
      !entry.leftOut &&
      entry.whole.parts.every(({ done, leftOut }) => done || leftOut)
    )
      entry.doubt ??= `is unticked under "${oneLine(entry.whole.title, 40)}", which is ticked. All such are still to do.`;
    entry.whole?.parts.push(entry);
    entries.set(block, entry);
  }
  for (const entry of entries.values()) {
    const state = listings.get(entry.block);
    entry.done ||= state === 'done';
    if (state && !entry.done && !isToDo(state)) entry.leftOut ??= `the list of contents marks it as ${state}`;
  }
  const all = [...entries.values()];
  for (const [index, entry] of all.entries())
    if (repeatsTicked(plan, entry, all[index - 1])) entry.leftOut ??= 'the same task is ticked just above it';
  return all;
}

/** Some Kiro plans keep a task's unticked line, with its text, below the ticked one. One with steps may have work left. */
function repeatsTicked({ lines }: Document, entry: Entry, above: Entry | undefined): boolean {
  const { block, number, title, done, end } = entry;
  if (done || !number || !above?.done || above.number !== number || above.title !== title) return false;
  return (
    lines.slice(above.block.start, block.start - 1).every((line) => line.trim() === '') &&
    !lines.slice(block.start, end).some((line) => checkboxIn(line))
  );
}

/** Whether a checkbox that is indented under another is a task, and not a step. */
function isOwnTask({ number }: Entry, whole: Entry, isUnfinished: boolean): boolean {
  if (whole.done && isUnfinished) return true;
  if (isSpecKitId(number)) return !isPartOf(number, whole.number);
  if (whole.number === undefined) return /^\d+\.\d/.test(number ?? '') && !!phaseHeading(whole.title);
  return /^\d+(?:\.0)?$/.test(whole.number) && isPartOf(number, whole.number);
}
