import { listSome, oneLine } from '../../../../system/text.ts';
import { refusal } from '../reading.ts';
import type { Document } from './document.ts';
import type { Entry, Owners } from './entries.ts';
import { SAYS_DONE } from './headings.ts';
import type { Links } from './links.ts';
import { OPTIONAL, stateInWords, statusIn } from './marks.ts';
import { seriesOf } from './numbers.ts';
import { type Block, LABEL } from './outline.ts';
import { holdsChecks, nameOf, purposesOf, sectionsOf, titleOf } from './sections.ts';

// Signs that a task which will run was not meant to. They are too loose to decide by, so they only warn.

const NOT_NOW =
  /\b(?:optional|future|later|someday|backlog|ideas|stretch|bonus|nice[- ]to[- ]have|post[- ](?:mvp|launch|v\d)|if (?:time|desired)|defer(?:red)?|postponed|on hold|blocked(?! by)|skipped|cancell?ed|obsolete|superseded|out of scope|not (?:needed|required|planned))\b/i;
const DONE = /[✅✓✔☑]|\[x\]|\b(?:done|completed?|shipped|implemented|merged)\b(?! when)/iu;
const MARKED_DONE = /[✅✓✔☑]|[|:(–—-][\s*]{0,20}(?:done|completed?)\b/iu;
/** What stands apart from a title: in brackets, after a dash or a sign, or in capitals. */
const REMARKS = /[[(][^()[\]]*[\])]|[（【][^（【）】]*[）】]|\s[-–—←]\s.*|\p{Extended_Pictographic}.*|\b\p{Lu}{4,}\b/gu;
/** A title that opens by leaving the choice to the reader. */
const HEDGE = /^(?:\[\w+\] )*\W*(optionally\b|optional [\w-]+(?=[*_]*:)|if (?:time (?:permits|allows)|desired)\b)/i;
const LOUD_SIGN = /[❌🚫⛔⏭⏸]|\S\s+\p{Extended_Pictographic}\ufe0f?[\s*]*\p{Lu}{4,}/u;
const FOR_A_PERSON =
  /^\W*(?:STOP|HUMAN|MANUAL)\b|[[(←] ?(?:[Mm]anual|[Hh]uman|MANUAL|HUMAN)\b|\b[Ww]ait for (?:the )?(?:user|human|approval)\b/;
const APPROVAL =
  /^\W*(?:get|obtain|await|seek|request) (?:[\w/-]+ ){0,3}(?:approval|sign-?off)(?:$|[^\w ]| (?:from|for|on|of|before)\b)/i;
const BY_HAND =
  /^\W*(?:manual(?:ly)? (?:[\w-]+ )?(?:test(?:ing|s)?|verif(?:y|ication)|validat(?:e|ion)|check|confirm|review|QA)|(?:test|verify|check) manually)\b/i;
/** Such as spec-kit's `[P] [US1]`. */
const TAGS = /^(?:\[(?:P|US\d[\w.]*)\] )+/;
const MOST_ALIKE = 3;

/** Refuses a plan whose tasks would only be the checks of work that is written in another way. */
export function doubtsOf(plan: Document, entries: readonly Entry[], owners: Owners): Links['doubts'] {
  const open = entries.filter(({ done, leftOut }) => !done && !leftOut);
  const doubts: Links['doubts'] = [];
  const say = ({ start, text }: Block, why: string): number =>
    doubts.push({ line: start, text: oneLine(text, 60), why });

  const summaries = summariesOf(plan, owners);
  for (const entry of open.filter(({ doubt }) => !doubt)) {
    const { block, title } = entry;
    const remarks = remarksOf(block.box ? title : block.text);
    const signs = [NOT_NOW, OPTIONAL, block.box ? SAYS_DONE : DONE];
    const remark = remarks.find((each) => signs.some((words) => words.test(each))) ?? HEDGE.exec(title)?.[1];
    const though = remark ? `it says "${oneLine(remark, 40)}"` : !block.box && againstHeading(plan, entry, summaries);
    if (though) say(block, `is taken for work to do, though ${though}. If that is wrong, mark it [DONE] or [SKIP].`);
    else if ([FOR_A_PERSON, APPROVAL, BY_HAND].some((words) => words.test(title.replace(TAGS, ''))))
      say(block, 'may be for a person, but a worker will get it. To leave it out, mark it [SKIP].');
  }

  const title = titleOf(plan.blocks);
  for (const section of new Set(open.flatMap(({ block }) => sectionsOf(block)))) {
    if (section === title) continue;
    if (NOT_NOW.test(section.text.slice(0, 200)))
      say(section, 'may not be for now, but its tasks will run. To leave them out, add [SKIP] to it.');
    else if (SAYS_DONE.test(section.text) || /^(?:done|completed?)$/i.test(nameOf(section)))
      say(section, 'is marked as done, but what is unticked under it will run.');
  }

  const checks = onlyChecks(plan, entries);
  if (checks)
    say(checks, 'holds all the tasks. The other sections have no checkbox, so they are only text for the workers.');
  return doubts;
}

function remarksOf(title: string): string[] {
  return (
    title
      .slice(0, 500)
      .replace(/`[^`]*`/g, '')
      .match(REMARKS) ?? []
  );
}

/** What else may say that the task of a heading is not to be done. */
function againstHeading(plan: Document, { block, end }: Entry, summaries: ReadonlyMap<string, number>): string | false {
  const status = statusIn(plan, block.start, end);
  if (status && !stateInWords(status)) return `it says "Status: ${oneLine(status)}"`;
  const series = seriesOf(block.text);
  const line = series && (summaries.get(`${series.word} ${series.number}`) ?? summaries.get(` ${series.number}`));
  if (line) return `line ${line} may say otherwise`;
  const isKnown = stateInWords(/\p{Lu}[\p{Lu} ]{3,}/u.exec(block.text)?.[0] ?? '');
  return LOUD_SIGN.test(block.text) && !isKnown && 'it has a mark that is not understood';
}

/** The lines of a summary, such as "| Phase 2 | Done |", that call something done or not for now, by its series and number. */
function summariesOf({ lines, isCode }: Document, owners: Owners): Map<string, number> {
  const found = new Map<string, number>();
  for (const [index, text] of lines.entries()) {
    if (owners[index + 1] || isCode(index + 1) || text.startsWith('#')) continue;
    const series =
      (MARKED_DONE.test(text) || NOT_NOW.test(text)) && seriesOf(text.trim().replace(/^(?:\d+\.|\*) /, ''));
    if (series && (series.word || text.startsWith('|'))) found.set(`${series.word} ${series.number}`, index + 1);
  }
  return found;
}

/** The section of checks, such as "Verification", if no task comes from anywhere else in a plan that has more to say. */
function onlyChecks(plan: Document, entries: readonly Entry[]): Block | undefined {
  const purposes = purposesOf(plan);
  const isChecks = (section: Block): boolean => holdsChecks(section, purposes);
  const found = entries
    .filter(({ leftOut }) => !leftOut)
    .map(({ block }) => (block.box ? sectionsOf(block).findLast(isChecks) : undefined));
  const [first] = found;
  if (!first || found.includes(undefined)) return undefined;
  const used = new Set(found);
  const others = plan.blocks.filter(
    (block) =>
      block.depth < LABEL &&
      block !== titleOf(plan.blocks) &&
      ![block, ...sectionsOf(block)].some((each) => used.has(each)),
  );
  const numbered = others.filter(({ text }) => seriesOf(text));
  if (numbered.length < 2) return others.length > 0 ? first : undefined;
  throw refusal(
    plan.name,
    `line ${numbered[0]?.start}`,
    `this heading is no task, so the only tasks would be the checks under "${oneLine(nameOf(first), 40)}".`,
    'Head each piece of work like this:  ### Task 1: Parse the config file',
    'If the checks are the work, put them under a heading "Tasks".',
  );
}

/** One warning for each doubt. Past a few for one reason, the rest are given by their lines, so that no other is drowned. */
export function warningsOf(name: string, doubts: Links['doubts']): string[] {
  const byReason = new Map<string, Map<string, number>>(doubts.map(({ why }) => [why, new Map()]));
  for (const { line, text, why } of doubts) byReason.get(why)?.set(`${name}, line ${line}: "${text}" ${why}`, line);
  return [...byReason.values()].flatMap((found) => {
    if (found.size <= MOST_ALIKE + 1) return [...found.keys()];
    const lines = [...found.values()].slice(MOST_ALIKE).map(String);
    return [...[...found.keys()].slice(0, MOST_ALIKE), `${name}: the same holds for lines ${listSome(lines, 30)}.`];
  });
}
