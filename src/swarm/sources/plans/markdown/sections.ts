import { resolve } from 'node:path';
import { oneLine } from '../../../../system/text.ts';
import type { Document } from './document.ts';
import { remarkIn, stateInWords, statusIn } from './marks.ts';
import { phaseHeading, taskHeading } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';

// What a section of a plan is for, and which workers are told its text.

const NOT_NOW =
  /^(?:(?:explicitly )?(?:out[- ]of[- ]scope|not in scope)|non[- ]?goals|won['’]?t (?:do|fix|have)|(?:what (?:we['’]re|we are|is) )?not (?:doing|building|planned|included)|open questions)\b|^(?:status |task )?(?:legend|key|notation)$|^(?:future|deferred|postponed|cancell?ed|dropped|skipped|rejected|blocked|on hold|someday|maybe|icebox|parking lot|wish ?list|optional|nice[- ]to[- ]haves?|stretch|post[- ]mvp)(?: (?:work|tasks|items|ideas|goals|features|enhancements?|improvements|considerations|extensions|plans|phases|versions|releases))?(?:$| ?[(/:,&–—-] | ?[(/]| (?:to|until) )|\((?:future|deferred|out of scope|post[- ]mvp|cancell?ed|skipped)\b[^()]*\)(?:$|:)/i;
const CRITERIA =
  /^(?:[\w-]+ ){0,2}(?:(?:acceptance|success|exit|completion|done|verification|validation) criteria|success metrics|definition of (?:done|ready)|(?:validation|verification|review|quality|acceptance|completeness|completion) (?:checklist|gates))(?:$| ?[(:&/–—-]| (?:for|by|per|and|checklist|summary)\b)|^(?:(?:done|complete) when|acceptance|criteria|success|dod)$|(?:[验驗]收|完成|成功)(?:标准|標準|指[标標]|[条條]件)|[验驗]收(?:[检檢]查[项項表]|(?:[检檢]查)?清[单單])|完了(?:条件|基準)|受け?入れ?(?:基準|条件)|^crit[eéè]r\S* d(?:[ei] |['’])(?:ac+e[ipt]|[eé]xito|suc+[eè]s)|^(?:akzeptanz|abnahme|erfolgs)kriterien|^критерии (?:при[её]мки|готовности)|^(?:완료|수용|인수) (?:기준|조건)/i;
/** Beside numbered tasks, these too hold things to check and not things to do. */
const CHECKS =
  /^(?!implementation|task).*\b(?:check ?list|validation|verification|test plan|prerequisites|metrics|criteria|gates?)\b/i;
/** Beside a section that says in plain text what to do, the checkboxes under `TESTS` say how to tell that it is done. */
const STEPS = /^(?:tasks|steps|(?:proposed )?changes(?: required)?|plan|implementation(?: steps| tasks| plan)?)$/i;
const TESTS = /^(?:tests|testing|verification|validation|checks)$/i;
/** The order is drover's business. */
const SCHEDULING =
  /^(?:dependencies (?:&|and) execution order|parallel (?:execution|examples?|opportunities)|implementation strategy)\b/i;

const MAX_TEXT = 6000;

/** The section that a block is in, then the one that holds that, and so on. */
export function sectionsOf(block: Block): Block[] {
  const found: Block[] = [];
  for (let each = block.parent; each; each = each.parent) if (!each.box) found.push(each);
  return found;
}

/** A heading's words, without its number and decoration. */
export function nameOf({ text }: Block): string {
  return oneLine(text.slice(0, 200).replace(/[*_`]|[^\P{So}]|\ufe0f/gu, ''))
    .replace(/^(?:(?:phase |priority |p)?\d[\d.]*\s?[:.)–—-]?\s)/i, '')
    .replace(/\s?[:：]$/, '');
}

/** `later` holds what is not to be done now. `criteria` says when work is finished, and `checks` may. */
export type Purpose = 'later' | 'criteria' | 'checks';

export function purposesOf(plan: Document): Map<Block, Purpose | undefined> {
  const { blocks } = plan;
  const sections = blocks.flatMap((block, index) => (block.box ? [] : { block, next: blocks[index + 1] }));
  // The title names the whole plan, which its owner has asked for.
  const title = titleOf(blocks);
  const withBoxes = new Set(blocks.filter(({ box }) => box).flatMap(sectionsOf));
  const inProse = new Set(
    sections.flatMap(({ block }) => (holdsSteps(block) && !withBoxes.has(block) ? [block.parent] : [])),
  );
  const isProof = (block: Block): boolean =>
    inProse.has(block.parent) && !!phaseHeading(block.parent?.text ?? '') && TESTS.test(nameOf(block));
  return new Map(
    sections.map(({ block, next }) => [
      block,
      block === title ? undefined : isProof(block) ? 'criteria' : purposeOf(block, plan, next),
    ]),
  );
}

export function holdsSteps(section: Block): boolean {
  return STEPS.test(nameOf(section));
}

export function holdsChecks(section: Block, purposes: ReadonlyMap<Block, Purpose | undefined>): boolean {
  const purpose = purposes.get(section);
  return purpose === 'criteria' || purpose === 'checks' || TESTS.test(nameOf(section));
}

/** The heading that all else is under. */
export function titleOf(blocks: readonly Block[]): Block | undefined {
  const [first] = blocks;
  return first?.depth === 1 && first.end >= (blocks.at(-1)?.start ?? 0) ? first : undefined;
}

function purposeOf(section: Block, plan: Document, firstUnder?: Block): Purpose | undefined {
  const { lines } = plan;
  // A label speaks only of the list that comes straight after it.
  const between = section.depth === LABEL ? lines.slice(section.start, (firstUnder?.start ?? 1) - 1) : [];
  if (between.some((line) => line.trim() !== '')) return undefined;
  const name = nameOf(section);
  if (NOT_NOW.test(name)) return 'later';
  // A task's heading speaks for that task alone, and `readHeading` reads it.
  if (!taskHeading(section.text)) {
    const status = stateInWords(statusIn(plan, section.start, (firstUnder?.start ?? lines.length + 1) - 1) ?? '');
    if (remarkIn(section.text.slice(0, 200), true) || status === 'deferred' || status === 'cancelled') return 'later';
  }
  return CRITERIA.test(name) ? 'criteria' : CHECKS.test(name) ? 'checks' : undefined;
}

/**
 * Shares out the lines for which `isFree` holds. Those of a section that has only some of the tasks are for its tasks, and
 * all others are for every worker.
 */
export function shareText(
  tasks: readonly Block[],
  plan: Document,
  isFree: (line: number) => boolean,
): { preamble: string; textOf: (task: Block) => string[] } {
  const counts = new Map<Block, number>();
  for (const section of tasks.flatMap(sectionsOf)) counts.set(section, (counts.get(section) ?? 0) + 1);
  const firstTask = tasks[0]?.start ?? 0;
  const audience = new Array<Block | 'nobody' | undefined>(plan.lines.length + 1);
  for (const block of plan.blocks.filter(({ box }) => !box)) {
    const count = counts.get(block) ?? 0;
    if (count > 0 && count < tasks.length) audience.fill(block, block.start, block.end + 1);
    else if (count === 0 && block.start > firstTask && SCHEDULING.test(nameOf(block)))
      audience.fill('nobody', block.start, block.end + 1);
  }
  const shares = new Map<Block | 'above' | 'below' | 'nobody', number[]>();
  for (let line = 1; line <= plan.lines.length; line++) {
    const to = audience[line] ?? (line < firstTask ? 'above' : 'below');
    if (isFree(line)) shares.get(to)?.push(line) ?? shares.set(to, [line]);
  }
  const texts = new Map<unknown, string>(
    [...shares].map(([to, numbers]) => {
      const text = dedented(numbers.map((line) => plan.lines[line - 1] ?? ''));
      if (to === 'above') return [to, text];
      const tidy = text
        .replace(/^-{3,}$/gm, '')
        .replace(/\n{3,}/g, '\n\n')
        .trim();
      const rest = `…\n(The rest is in ${resolve(plan.name)}, below line ${numbers[0]}.)`;
      return [to, tidy.length > MAX_TEXT ? `${tidy.slice(0, MAX_TEXT)}${rest}` : tidy];
    }),
  );
  return {
    preamble: [texts.get('above'), texts.get('below')].filter(Boolean).join('\n\n'),
    textOf: (task) =>
      sectionsOf(task)
        .reverse()
        .flatMap((section) => texts.get(section) || []),
  };
}

/** The outermost headings, and how many of `tasks` are under each. One that has them all gives way to those under it. */
export function mainSections({ blocks }: Document, tasks: readonly Block[]): { heading: string; tasks: number }[] {
  const counts = new Map<Block | undefined, number>();
  for (const each of tasks.flatMap((task) => [task, ...sectionsOf(task)]))
    counts.set(each, (counts.get(each) ?? 0) + 1);
  const headings = blocks.filter(({ depth }) => depth < LABEL);
  const opened = new Set([titleOf(blocks)]);
  for (const each of headings)
    if (counts.has(each) && counts.get(each.parent) === tasks.length) opened.add(each.parent);
  return headings
    .filter((each) => !opened.has(each) && (!each.parent || opened.has(each.parent)))
    .map((each) => ({ heading: oneLine(each.text, 100), tasks: counts.get(each) ?? 0 }));
}

/** Without the indent that the lines share. */
export function dedented(lines: readonly string[]): string {
  const indent = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines
    .map((line) => line.slice(indent).trimEnd())
    .join('\n')
    .trim();
}
