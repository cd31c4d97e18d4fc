import type { Document } from './document.ts';
import { checkboxIn, isToDo, remarkIn, type State, stateInWords, stateOfMark, statusIn } from './marks.ts';
import { isPartOf, type Numbered, numberedHeading, taskHeading } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';
import { type Phases, phasesOf } from './phases.ts';
import { holdsChecks, holdsSteps, type Purpose, sectionsOf } from './sections.ts';

// Tasks that are written as headings.

export const SAYS_DONE =
  /^[*_]*[✅✓✔☑]|[✅✓✔☑]\ufe0f?[\s*_]{0,4}(?:$|[(:]|done|complete)|(?:[[(]|\s[-–—]\s)(?:done|completed?)(?:$|[\])])/iu;

/**
 * The headings that are tasks: "Task 3: …", one with a checkbox in it, or a numbered one that has criteria and no other
 * checkboxes. In a plan that has none of the first two kinds, phases may be, or else the numbered headings under "Changes".
 */
export function taskHeadings(
  plan: Document,
  purposes: ReadonlyMap<Block, Purpose | undefined>,
): { headings: Map<Block, Partial<Numbered>>; phases?: Phases } {
  const { blocks } = plan;
  const all = blocks.filter(({ depth }) => depth < LABEL);
  const [withWork, withCriteria] = [new Set<Block>(), new Set<Block | undefined>()];
  for (const block of blocks.filter(({ box, parent }) => box && !parent?.box)) {
    const aside = sectionsOf(block).findLast((section) => purposes.get(section) && purposes.get(section) !== 'checks');
    if (!aside) for (const section of [block, ...sectionsOf(block)]) withWork.add(section);
    else if (purposes.get(aside) === 'criteria') withCriteria.add(aside.parent);
  }
  const pick = (read: (heading: Block) => Partial<Numbered> | undefined): Map<Block, Partial<Numbered>> => {
    const found = new Map<Block, Partial<Numbered>>();
    for (const heading of all) {
      const number = read(heading);
      // "Task 1.1" under "Task 1" is one of its steps.
      const over = found.get(sectionsOf(heading).find((section) => found.has(section)) ?? heading);
      if (number && (!over || (taskHeading(heading.text) && !isPartOf(number.id, over.id)))) found.set(heading, number);
    }
    return found;
  };
  const stated = pick(({ text }) => {
    const box = checkboxIn(text);
    return taskHeading(text) ?? (box ? (numberedHeading(box.text) ?? { title: box.text }) : undefined);
  });
  if (stated.size > 0) return { headings: stated };
  const work = [...withWork].filter(({ box }) => box);
  const phases = phasesOf(plan, work, purposes);
  const headings = pick((each) => {
    const [id, number] = [phases.tasks.get(each), numberedHeading(each.text)];
    if (id !== undefined) return { ...number, id };
    return withCriteria.has(each) && !withWork.has(each) ? number : undefined;
  });
  const isCheck = (box: Block): boolean => sectionsOf(box).some((section) => holdsChecks(section, purposes));
  if (headings.size > 0 || !work.every(isCheck)) return { headings, phases };
  return { headings: pick(({ parent, text }) => (parent && holdsSteps(parent) ? numberedHeading(text) : undefined)) };
}

/** Finds where the task of a heading ends, and whether it is done or set aside. */
export function readHeading(
  plan: Document,
  index: number,
  title: string,
  headings: ReadonlyMap<Block, unknown>,
): { end: number; done: boolean; leftOut: string | undefined; doubt: string | undefined } {
  const { blocks, legend } = plan;
  const block = blocks[index] as Block;
  let { end } = block;
  const steps: (State | undefined)[] = [];
  for (let at = index + 1, next = blocks[at]; next && next.start <= end; next = blocks[++at]) {
    if (headings.has(next)) end = next.start - 1;
    else if (next.box) steps.push(stateOfMark(next.box.mark, legend));
  }
  const status = statusIn(plan, block.start, end);
  const box = checkboxIn(block.text);
  const said = box ? stateOfMark(box.mark, legend) : SAYS_DONE.test(block.text) ? 'done' : stateInWords(status ?? '');
  const isLeft = steps.some((state) => !state || isToDo(state) || state === 'blocked');
  const done = !isLeft && (said === 'done' || (!box && steps.includes('done')));
  const aside = said && said !== 'done' && !isToDo(said) ? `it is marked as ${said}` : remarkIn(title, true);
  const doubt =
    said === 'done' && isLeft ? 'is marked as done but has unticked steps, so it is still to do.' : undefined;
  return { end, done, leftOut: done ? undefined : aside, doubt };
}
