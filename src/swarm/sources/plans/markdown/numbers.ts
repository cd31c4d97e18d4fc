import type { Block } from './outline.ts';

// Finds the numbers that authors give their tasks.

export interface Numbered {
  id: string;
  /** The text after the number. */
  title: string;
}

const OPENING = /^[*_`[]{0,3}/;
const CLOSING = /^[*_`\]]{0,3}(?:[.):：]|\s[-–—](?=\s))?[*_`]{0,3}(?:\s+|(?<=：)|$)/;
/** These can be nothing else: `T014a`, `T006-T007`, `Task 8:`, `4.` */
const CERTAIN =
  /^(?:T-?\d{3,4}(?:\.\d+|[a-zA-Z])?(?:-T\d+)?|TASK-\d+(?:\.\d+)*|(?:Task|Step)\s+([A-Z]?\d+(?:\.\d+)*[a-z]?)(?=[*_]*\s?[:：.–—-])|\d{1,5}(?:\.\d+)*[a-z]?(?=[.)][*\s]))/;
/** `1.2` and `P4-1` may be numbers, but so may "3.5 inch disks" and "S3 uploads". With a colon, they are names. */
const POSSIBLE = /^(?:\d+(?:\.\d+)+[a-z]?\*?|(?:[A-Z]{1,8}[-.]?)?\d+(?:[.-]\d+)*[a-z]?(?![*`]*[:：]))/;
const TASK_HEADING =
  /^(?:Task\s+#?([A-Z]?\d+(?:[.-]\d+)*[a-z]?|[A-Z]\b|T-\d+)(?=[*_]*\s*(?:[:：([]|[.–—-]\s))|(?:T|TASK)-?\d+(?:\.\d+)*[a-z]?(?=[*_\]]*(?:[:：]|\s[^\p{Ll}])))/iu;
const PHASE_HEADING = /^(?:Phase|Stage|Step|Milestone|Sprint|Priority)\s+(\d+(?:\.\d+)*[a-z]?)|^M\d+(?:\.\d+)*(?=:)/i;
const STORY_HEADING = /^(?:(?:User )?Story|Feature)\s+(\d+(?:\.\d+)*)|^[A-Z]{1,8}-\d+|^\d+(?:\.\d+)*/i;

/** The checkboxes that have a number. A doubtful one counts if others in the plan are numbered in the same way. */
export function numbersOf(boxes: readonly Block[]): Map<Block, Numbered> {
  const found = boxes.flatMap((block) => {
    const certain = take(CERTAIN, block.text);
    const number = certain ?? take(POSSIBLE, block.text);
    if (!number) return [];
    const isBare = !certain && /^\d+[a-z]?$/.test(number.id);
    return { block, number, certain, series: isBare ? 'bare' : number.id.replace(/\d.*/, '') };
  });
  const ids = new Set(found.map(({ number, series }) => `${series} ${withoutZeros(number.id)}`));
  const isMost = found.filter(({ series }) => series === '').length * 2 > boxes.length;
  const counted = new Set(isMost ? [''] : []);
  for (const { number, certain, series } of found) {
    const next = withoutZeros(number.id).replace(/(?<!\d)\d+$/, (last) => String(Number(last) + 1));
    if (certain || (/\d$/.test(next) && ids.has(`${series} ${next}`))) counted.add(series);
  }
  // "P1 Fix it" and "P1 Test it" have priorities.
  const lettered = found.filter(({ number, certain }) => !certain && /^\D*\d$/.test(number.id));
  const seen = new Set<string>();
  for (const { number, series } of lettered) if (seen.size === seen.add(number.id).size) counted.delete(series);
  // "2 buttons" and "3 tabs", among many that have no number, are amounts.
  if (found.length * 2 <= boxes.filter(({ parent }) => !parent?.box).length) counted.delete('bare');
  return new Map(
    found.flatMap(({ block, number, certain, series }) => (certain || counted.has(series) ? [[block, number]] : [])),
  );
}

/** "Task 3: Parse" or "T003: Parse". */
export function taskHeading(text: string): Numbered | undefined {
  const found = take(TASK_HEADING, withoutSigns(text), /^[*_\]]*\s*(?:[:：]|[.–—-]\s)?[*_]*\s*/);
  return found && { ...found, id: /^\d/.test(found.id) ? found.id.replace(/^0+(?=\d)/, '') : found.id };
}

/** "Phase 2: Storage". */
export function phaseHeading(text: string): Numbered | undefined {
  return take(PHASE_HEADING, withoutSigns(text));
}

/** Any heading that starts with a number, such as "US-001: Log in" or "2.1 Storage". */
export function numberedHeading(text: string): Numbered | undefined {
  return phaseHeading(text) ?? take(STORY_HEADING, withoutSigns(text));
}

/** The series that a heading is of, in any language: "wave" and 2 for "Wave 2: Tools", and "" for "2. Tools". */
export function seriesOf(text: string): { word: string; number: string } | undefined {
  const [, word, number] = /^[*_]*(\p{L}{0,20}) ?(\d+(?:\.\d+)*)(?![a-z]{2})/u.exec(withoutSigns(text)) ?? [];
  return number === undefined ? undefined : { word: word?.toLowerCase() ?? '', number };
}

export function isSpecKitId(id: string | undefined): boolean {
  return /^T-?\d{3}/.test(id ?? '');
}

/** Whether `id` is a part of `whole`, as 2.1 is of 2 and of 2.0. */
export function isPartOf(id: string | undefined, whole: string | undefined): boolean {
  return whole !== undefined && id !== whole && !!id?.startsWith(`${whole.replace(/\.0$/, '')}.`);
}

/** So that T7 finds T007. */
export function withoutZeros(id: string): string {
  return id.replace(/(?<![\d.])0+(?=\d)/g, '');
}

function withoutSigns(text: string): string {
  return text.replace(/^(?:(?:- )?\[[^\]\d]{0,12}\]|[^\p{L}\p{N}*_[])+/u, '');
}

function take(number: RegExp, text: string, closing = CLOSING): Numbered | undefined {
  const opening = OPENING.exec(text)?.[0] ?? '';
  const match = number.exec(text.slice(opening.length));
  const rest = text.slice(opening.length + (match?.[0].length ?? 0));
  const closed = closing.exec(rest)?.[0];
  if (!match || closed === undefined) return undefined;
  // In "**1. Parse** the file", the bold that the number opened ends in the title.
  const isUnclosed = /^[*_]+$/.test(opening) && !`${match[0]}${closed}`.includes(opening);
  const title = rest.slice(closed.length);
  return { id: (match[1] ?? match[0]).replace('*', ''), title: isUnclosed ? title.replace(opening, '') : title };
}
