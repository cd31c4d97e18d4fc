import { oneLine, present } from '../../../../system/text.ts';
import type { LeftOut } from '../../contract.ts';
import { refusal } from '../reading.ts';
import type { Document } from './document.ts';
import type { Entry, Owners } from './entries.ts';
import { checkboxIn, stateOfMark } from './marks.ts';
import { phaseHeading, seriesOf, taskHeading } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';
import { purposesOf, sectionsOf } from './sections.ts';

const UNTICKED =
  /^[\s>#|]*(?:<!--\s*)?(?:[-*+]\s*|\d+[.)]\s*)?(?:\[ ?\](?!\()|[☐⬜🔲])|\|\s?(?:\[ \]|[☐⬜🔲]|(?:to ?do|not started|pending)\s*\|)/iu;
const DONE = /[✅✓✔]|\b(?:done|completed?)\b/iu;
const TASK_COLUMN = /\|[ *]{0,4}(?:task|story)[ *]{0,30}\|/i;
const STATUS_COLUMN = /\|[ *]{0,4}status[ *]{0,30}\|/i;

/** Every unticked line that is neither a task nor a step of one, and every phase that has nothing to tick. Refuses a plan whose tasks they are. */
export function leftOutOf(plan: Document, entries: readonly Entry[], owners: Owners): LeftOut[] {
  const sectionsWith = (some: readonly Entry[]): Set<Block> =>
    new Set(some.flatMap(({ block }) => [block, ...sectionsOf(block)]));
  const hasEntries = sectionsWith(entries);
  // A phase may be headed twice, once above its tasks. Its criteria elsewhere are no work.
  const worked = sectionsWith(entries.filter(({ isText }) => !isText));
  const numbers = new Set([...worked].map(({ text }) => phaseHeading(text)?.id));
  const empty = plan.blocks.filter((block) => {
    const phase = block.depth < LABEL && !hasEntries.has(block) && phaseHeading(block.text);
    return phase && !numbers.has(phase.id) && !DONE.test(block.text);
  });
  const purposes = purposesOf(plan);
  const isWork = (box: Block): boolean => !sectionsOf(box).some((section) => purposes.get(section) === 'criteria');
  const hasBoxes = plan.blocks.some((block) => (block.box ? isWork(block) : taskHeading(block.text)));
  const emptyLines = new Set([...empty, ...gapsInSeries(plan, worked, hasEntries)].map(({ start }) => start));
  const headed = new Set(entries.flatMap(({ block }) => (block.box ? [] : block.text)));
  const repeats = new Set(plan.blocks.flatMap(({ box, text, start }) => (!box && headed.has(text) ? start : [])));
  const hidden = hiddenHeadings(plan, worked);
  // "- **Goal**: …" describes its neighbours, and "- ✅ …" is done. A lone "-" says nothing.
  const bullets = new Set(
    plan.bullets.filter(
      (line) => !/^\s*\S+(?:\s*$|\s+(?:[*_].*?(?::[*_]|[*_]:)|✅|~~))/.test(plan.lines[line - 1] ?? ''),
    ),
  );
  return plan.lines.flatMap((text, index) => {
    const [line, owner] = [index + 1, owners[index + 1]];
    const mark = checkboxIn(text)?.mark;
    const isUnticked = mark === undefined ? UNTICKED.test(text) : stateOfMark(mark, plan.legend) !== 'done';
    // The table may be all that says which tasks there are, or which are done.
    const listsTasks = isUnticked || (TASK_COLUMN.test(text) && STATUS_COLUMN.test(text));
    if (!owner && listsTasks && !hasBoxes && text.trimStart().startsWith('|') && !plan.isCode(line)) {
      const hint = 'Write each as a checkbox:  - [ ] parser: Parse the config file';
      throw refusal(plan.name, `line ${line}`, 'tasks in a table are not read.', hint);
    }
    const [why] = present([
      owner && (owner.block.start === line ? !owner.done : isUnticked) && owner.leftOut,
      owner?.done && isUnticked && mark !== undefined && !plan.isCode(line) && `it is under ${owner.id}, which is done`,
      !owner && emptyLines.has(line) && 'it has no checkbox under it',
      !owner && bullets.has(line) && 'it has no checkbox, though its neighbours have',
      !owner && repeats.has(line) && 'a longer section with the same heading is the task',
      hidden.has(line) && 'it is in a code fence',
      !owner && isUnticked && (plan.isCode(line) ? 'it is in a code fence' : 'it is no item of a checklist'),
    ]);
    return why ? { where: `line ${line}`, text: oneLine(text, 200), why } : [];
  });
}

/** Such as "Week 3" with no task, where most of the weeks beside it have some. */
function gapsInSeries({ blocks }: Document, worked: ReadonlySet<Block>, hasEntries: ReadonlySet<Block>): Block[] {
  const all = new Map<string, Block[]>();
  for (const block of blocks) {
    const series = block.depth < LABEL && !phaseHeading(block.text) && seriesOf(block.text);
    const key = series && `${block.parent?.start} ${series.word}`;
    if (key) all.get(key)?.push(block) ?? all.set(key, [block]);
  }
  return [...all.values()]
    .filter((series) => series.filter((each) => worked.has(each)).length * 2 >= series.length)
    .flatMap((series) => series.filter((each) => !hasEntries.has(each) && !DONE.test(each.text)));
}

/** The lines in code fences that would head the next task or phase. Refuses a plan that goes on after such a gap. */
function hiddenHeadings(plan: Document, worked: ReadonlySet<Block>): Set<number> {
  const keyOf = (text: string, depth: number, offset = 0): string | undefined => {
    const series = (taskHeading(text) ?? phaseHeading(text)) && seriesOf(text);
    return series && `${depth} ${series.word} ${series.number.replace(/\d+$/, (last) => `${Number(last) + offset}`)}`;
  };
  const keysOf = (blocks: readonly Block[]): Set<unknown> =>
    new Set(blocks.flatMap(({ text, depth }) => keyOf(text, depth) ?? []));
  const [seen, withWork] = [keysOf(plan.blocks), keysOf([...worked])];
  const hidden = new Set<number>();
  for (const [index, line] of plan.lines.entries()) {
    const [, marks, text = ''] = (plan.isCode(index + 1) && /^(#+)\s*(.*)/.exec(line)) || [];
    const at = (offset: number): string | undefined => keyOf(text, marks?.length ?? 0, offset);
    if (!marks || seen.has(at(0)) || !withWork.has(at(-1))) continue;
    if ([1, 2, 3].some((more) => seen.has(at(more)))) {
      const why = `a code fence hides ${seriesOf(text)?.word} ${seriesOf(text)?.number}. Check that those above it are closed.`;
      throw refusal(plan.name, `line ${index + 1}`, why);
    }
    hidden.add(index + 1);
    withWork.add(at(0));
  }
  return hidden;
}
