import { present } from '../../../../system/text.ts';
import { inStages } from '../order.ts';
import type { PlannedTask } from '../reading.ts';
import type { Document } from './document.ts';
import type { Entry } from './entries.ts';
import type { Links } from './links.ts';
import { stateInWords } from './marks.ts';
import { isSpecKitId, phaseHeading } from './numbers.ts';
import { nameOf } from './sections.ts';
import { turnsOf } from './waves.ts';

// Which kind of Markdown plan it is, and the order that this gives its tasks.

/** The mark of a task that may run beside its neighbours. */
export const PARALLEL = /(?<!\S)(?:\[P\]|\(P\))(?!\S)/;
const PRIORITY = /^(?:high(?:est)?|top|medium|low)[- ]priority\b/i;

/** What the plan's form is called, and whether it says that the tasks go in order. */
export function formOf({ name, isKiro }: Document, entries: readonly Entry[]): { format: string; ordered: boolean } {
  const listed = entries.filter(({ isText }) => !isText);
  const outer = listed.filter(({ whole }) => !whole);
  const sections = new Set(
    outer.map(({ block }) => block.parent).filter((each) => !each || stateInWords(nameOf(each)) !== 'done'),
  );
  const numbers = outer.flatMap(({ number, block }) => number ?? block.box?.listNumber ?? []);
  const isNumbered = numbers.length * 2 >= outer.length;
  const isOpenSpec =
    /(?:^|\/)openspec\//.test(name) ||
    outer.every(({ number, block }) => number?.includes('.') && /^\d+\. /.test(block.parent?.text ?? ''));
  const isRanked = [...sections].some((each) => each && (phaseHeading(each.text) || PRIORITY.test(nameOf(each))));
  const [format] = present([
    listed.some(({ block }) => !block.box) && 'task headings',
    listed.some(({ number }) => isSpecKitId(number)) && 'spec-kit',
    isNumbered && (isKiro ? 'Kiro' : isOpenSpec ? 'OpenSpec' : 'numbered checklist'),
    (sections.size > 1 || isRanked) && 'checklist in sections',
    outer.some(({ title }) => PARALLEL.test(title) || phaseHeading(title)) && 'ordered checklist',
  ]);
  return { format: format ?? 'checklist', ordered: format !== undefined };
}

/** In a plan with no order, the parts of one task still have theirs. A task that says `(after: …)` has said all. */
export function withOrder(
  plan: Document,
  tasks: readonly PlannedTask[],
  entries: readonly Entry[],
  { written }: Links,
  isWritten: boolean,
): PlannedTask[] {
  const runs = new Map<unknown, (PlannedTask & { entry: Entry; index: number })[]>();
  for (const [index, task] of tasks.entries()) {
    const entry = entries[index] as Entry;
    const [key, member] = [
      isWritten || (entry.whole ?? entry),
      { ...task, entry, index, ...(written.has(entry) && isWritten && { after: [] }) },
    ];
    runs.get(key)?.push(member) ?? runs.set(key, [member]);
  }
  const turns = isWritten ? turnsOf(plan, entries) : null;
  const turn = ({ entry }: { entry: Entry }): number => turns?.get(entry) ?? 0;
  const together = (a: { entry: Entry }, b: { entry: Entry }): boolean =>
    turns ? turn(a) === turn(b) && Number.isInteger(turn(a)) : areMarkedParallel(a.entry, b.entry);
  const follows = new Map(
    [...runs.values()]
      .flatMap((run) =>
        inStages(
          run.sort((a, b) => turn(a) - turn(b)),
          together,
        ),
      )
      .map(({ index, entry, follows }) => [index, written.has(entry) ? [] : follows]),
  );
  return tasks.map((task, index) => ({ ...task, follows: follows.get(index) ?? [] }));
}

function areMarkedParallel(a: Entry, b: Entry): boolean {
  return PARALLEL.test(a.title) && PARALLEL.test(b.title) && a.block.parent === b.block.parent && a.whole === b.whole;
}
