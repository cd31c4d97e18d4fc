import type { Document } from './document.ts';
import { isToDo, stateInWords, statusIn } from './marks.ts';
import { phaseHeading, seriesOf } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';
import { type Purpose, sectionsOf, titleOf } from './sections.ts';

// A phase is mostly a section of tasks. One that has no checkboxes may be a task itself.

export interface Phases {
  /** The checkboxes of an overview, such as "- [ ] Phase 2: Storage", each with the heading that it repeats. */
  overview: Map<Block, Block>;
  /** The phases that are tasks, with their ids. */
  tasks: Map<Block, string>;
  /** Whether the plan's work is also in checkboxes. */
  isMixed: boolean;
}

/** `work` holds the outermost checkboxes, other than criteria and what is not for now. */
export function phasesOf(
  plan: Document,
  work: readonly Block[],
  purposes: ReadonlyMap<Block, Purpose | undefined>,
): Phases {
  const isUnder = (block: Block, purpose: Purpose): boolean =>
    [block, ...sectionsOf(block)].some((section) => purposes.get(section) === purpose);
  const title = titleOf(plan.blocks);
  const all = plan.blocks.filter(
    (block) => block.depth < LABEL && block !== title && phaseHeading(block.text) && !isUnder(block, 'criteria'),
  );
  const phases = new Set(all);
  const phasesOver = (box: Block): Block[] => sectionsOf(box).filter((section) => phases.has(section));
  const filled = new Map(work.flatMap(phasesOver).map((phase) => [keyOf(phase), phase]));
  const byKey = new Map([...all.toReversed().map((phase) => [keyOf(phase), phase] as const), ...filled]);
  const parents = new Set(plan.blocks.map(({ parent }) => parent));
  const overview = new Map(
    work.flatMap((box) => {
      const phase = !parents.has(box) && phasesOver(box).length === 0 && byKey.get(keyOf(box));
      return phase ? [[box, phase] as const] : [];
    }),
  );
  // Beside phases that say what to do, a "Deployment checklist" says what to check afterwards.
  const isCheck = (box: Block): boolean => all.length > 1 && isUnder(box, 'checks') && phasesOver(box).length === 0;
  const isMixed = work.some((box) => !overview.has(box) && !isCheck(box));
  const listed = new Set(overview.values());
  const isAlone = (phase: Block): boolean => !filled.has(keyOf(phase)) && byKey.get(keyOf(phase)) === phase;
  // Of two phases with the very same heading, the shorter is a summary, and `leftOutOf` names it.
  const fullest = new Map(
    all.toSorted((a, b) => a.end - a.start - (b.end - b.start)).map((phase) => [phase.text, phase]),
  );
  const tasks = all.filter((phase) =>
    isMixed ? isAlone(phase) && (listed.has(phase) || saysToDo(plan, phase)) : fullest.get(phase.text) === phase,
  );
  // Checkboxes have the plain numbers.
  const idOf = (phase: Block): string => (isMixed ? keyOf(phase) : (phaseHeading(phase.text)?.id ?? ''));
  const ids = new Map(tasks.map((phase) => [phase, idOf(phase)]));
  return { overview, tasks: isMixed ? ids : new Map([...ids, ...amongPhases(plan, all)]), isMixed };
}

/** A numbered heading that stands between two phases is one too, whatever it is called. */
function amongPhases({ blocks }: Document, phases: readonly Block[]): [Block, string][] {
  const first = new Map(phases.toReversed().map(({ parent, start }) => [parent, start]));
  const last = new Map(phases.map(({ parent, start }) => [parent, start]));
  return blocks.flatMap((block): [Block, string][] => {
    const { parent, start, depth, text } = block;
    const isBetween = depth < LABEL && start > (first.get(parent) ?? start) && start < (last.get(parent) ?? start);
    const series = isBetween && !phaseHeading(text) ? seriesOf(text) : undefined;
    return series?.word ? [[block, `${series.word}-${series.number}`]] : [];
  });
}

/** Such as "phase-2". Empty for what is no phase. */
function keyOf({ text }: Block): string {
  const id = phaseHeading(text)?.id;
  const word = /phase|stage|step|milestone|sprint|priority|$/i.exec(text)?.[0].toLowerCase();
  return id === undefined ? '' : id.startsWith('M') ? id : `${word}-${id}`;
}

/** "Phase 7: Weights [PENDING]", or a line "Status: Not started" under it. */
function saysToDo(plan: Document, phase: Block): boolean {
  const remark = /[[(]([^()[\]]+)[\])][^\p{L}]*$/u.exec(phase.text.slice(-200))?.[1];
  return [remark, statusIn(plan, phase.start, phase.end)].some((words) => isToDo(stateInWords(words ?? '')));
}
