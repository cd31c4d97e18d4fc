import { oneLine, present } from '../../../../system/text.ts';
import type { LeftOut } from '../../contract.ts';
import { refusal } from '../reading.ts';
import type { Document } from './document.ts';
import type { Entry, Owners } from './entries.ts';
import { checkboxIn, stateOfMark } from './marks.ts';
import { phaseHeading, taskHeading } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';
import { purposesOf, sectionsOf } from './sections.ts';

const UNTICKED =
  /^[\s>#|]*(?:<!--\s*)?(?:[-*+]\s*|\d+[.)]\s*)?(?:\[ ?\](?!\()|[☐⬜🔲])|\|\s?(?:\[ \]|[☐⬜🔲]|(?:to ?do|not started|pending)\s*\|)/iu;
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
    return phase && !numbers.has(phase.id) && !/[✅✓✔]|\b(?:done|completed?)\b/iu.test(block.text);
  });
  const purposes = purposesOf(plan);
  const isWork = (box: Block): boolean => !sectionsOf(box).some((section) => purposes.get(section) === 'criteria');
  const hasBoxes = plan.blocks.some((block) => (block.box ? isWork(block) : taskHeading(block.text)));
  const headed = new Set(entries.flatMap(({ block, id }) => (block.box ? [] : id)));
  const emptyLines = new Set(empty.map(({ start }) => start));
  return plan.lines.flatMap((text, index) => {
    const [line, owner] = [index + 1, owners[index + 1]];
    const mark = checkboxIn(text)?.mark;
    const isUnticked = mark === undefined ? UNTICKED.test(text) : stateOfMark(mark, plan.legend) !== 'done';
    const hidden = text.startsWith('#') && plan.isCode(line) ? Number(taskHeading(text)?.id) : Number.NaN;
    if (
      headed.has(`${hidden - 1}`) &&
      !headed.has(`${hidden}`) &&
      [1, 2, 3].some((more) => headed.has(`${hidden + more}`))
    )
      throw refusal(
        plan.name,
        `line ${line}`,
        `a code fence hides task ${hidden}. Check that those above it are closed.`,
      );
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
      !owner && isUnticked && (plan.isCode(line) ? 'it is in a code fence' : 'it is no item of a checklist'),
    ]);
    return why ? { where: `line ${line}`, text: oneLine(text, 200), why } : [];
  });
}
