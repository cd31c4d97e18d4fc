import { withoutZeros } from './numbers.ts';

// Finds the dependencies that a plan states, in `(after: …)` or in prose. It deals in names, as they are written.

const AFTER = /[(（]after\s?[:：]([^()（）]*)[)）]\.?/gi;
const ID = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]*$/u;
const AMOUNT = /^[\d.]+(?:[a-zµ]{2,3}|[sx])$/i;

const NUMBER = String.raw`(?:[A-Z]{1,8}-?)?\d+(?:\.\d+)*[a-zA-Z]?(?![\w%]|\.\w)`;
const RANGE = String.raw`(?:[Tt]asks? |#)?${NUMBER}(?:(?: ?[-–] ?|\.\.| to | through )${NUMBER})?`;
const LIST = new RegExp(
  String.raw`(?<![\w./-])${RANGE}(?:(?: \([^()]{0,60}\))?(?:,? and |, ?| [&+] |、)${RANGE})*`,
  'g',
);
const NEEDS =
  /\b(?:depend(?:s|ent|ing)?(?: (?:up)?on)?|dependenc(?:y|ies)(?: on)?|deps|blocked by|prerequisites?)$|依[赖賴存]$/i;
const MAY_NEED = /\b(?:after|requires?|needs)$/i;
const NEGATION = /\b(?:no|not|never|without|longer)\b[\w ]{0,12}$|n['’]t[\w ]{0,12}$/i;
/** What may stand between two lists of tasks, where the second or the first has to wait. */
const BLOCKS = /^\)?:? ?(?:\([^()]*\) )?(?:(?:must|should) (?:[a-z]+ ){1,2})?(?:blocks?|before) (?:[a-z ]{1,30} \()?$/i;
const WAITS =
  /^\)?:? ?(?:\([^()]*\) )?(?:[-–—] )?(?:(?:all|both|must|run|runs|come|comes) ){0,2}(?:depends? on|(?:is |are )?blocked by|requires?|after):? (?:[a-z ]{1,30} \()?$/i;
const ARROW = /^(?: ?[([][^()[\]]*[)\]])? ?(?:→|-{1,2}>) ?$/;
const MAX_LINE = 2000;

/** One name, or the first and last of a range. */
export type Reference = [from: string, to?: string];

/** `later` waits for `earlier`. Where one is missing, it is the task in whose text this stands. */
export interface Statement {
  later?: Reference[];
  earlier?: Reference[];
  /** Some diagrams point from a task to what it needs, so an arrow can only confirm the written order. */
  isArrow?: boolean;
}

/**
 * The `(after: …)` of a text, and the names in it. A single word is a name, even if mistyped. Other words, as in
 * "(after: 48 B/op)", make it prose, unless they start with a task's name that is no bare number.
 */
export function findAfter(text: string, isName: (word: string) => boolean): { text: string; names: string[] | null }[] {
  return [...text.matchAll(AFTER)].map(([found, listed = '']) => {
    const items = listed
      .replace(/\s+/g, ' ')
      .replace(/\btasks? (?=\d)|[`*]|#(?=\d)/gi, '')
      .split(/ and |[,;，、]/)
      .map((item) => item.split(' ').filter((word) => word !== '' && !/^(none|nothing|-)$/i.test(word)));
    const isList = (words: string[]): boolean =>
      words.every(isName) ||
      (words.length === 1
        ? ID.test(words[0] ?? '') && !AMOUNT.test(words[0] ?? '')
        : words.every((word) => /^\d+$/.test(word)));
    const names = [...new Set(items.flat())];
    return {
      text: found,
      names: items.every(isList) || (isName(names[0] ?? '') && /\p{L}/u.test(names[0] ?? '')) ? names : null,
    };
  });
}

/** What a line of a task says of that task. "After T012" counts only in a title, since a description has many an "after". */
export function statementsOfTask(line: string, isTitle: boolean, isName: (word: string) => boolean): Statement[] {
  const text = plain(line);
  const numbered = [...text.matchAll(LIST)].flatMap(({ 0: list, index }): Statement[] => {
    const before = text.slice(Math.max(0, index - 60), index).replace(/[:：]? ?\[?$/, '');
    // In "depends on 3 libraries", the number is an amount.
    const isAmount =
      /^\d/.test(list) &&
      /^ (?!(?:is|are|being|done|complet|first|for|to)\w*\b)\p{L}/u.test(text.slice(index + list.length));
    if (isAmount || NEGATION.test(before.replace(NEEDS, '').replace(MAY_NEED, ''))) return [];
    if (NEEDS.test(before) || (isTitle && MAY_NEED.test(before) && (!/^\d/.test(list) || /\(after$/i.test(before))))
      return [{ earlier: referencesIn(list) }];
    return /(?:^\W*|[(,;] ?)blocks$/i.test(before) ? [{ later: referencesIn(list) }] : [];
  });
  const words = /(?:^\W{0,4}|\()(?:depends on|depends|blocked by):? ([^()]+)(?:\)|$)/i
    .exec(text)?.[1]
    ?.replace(/\.$/, '')
    .split(/, ?| and /);
  return words?.every(isName) ? [...numbered, { earlier: words.map((word) => [word]) }] : numbered;
}

/** What a line outside the tasks says of them, such as "T008 blocks T009" or "T001 → T002". */
export function statementsOfPlan(line: string): Statement[] {
  const text = plain(line);
  const lists = [...text.matchAll(LIST)];
  return lists.flatMap((right, at): Statement[] => {
    const left = lists[at - 1];
    // A bare number may be a phase's.
    if (
      !left ||
      [left, right].some(
        ({ 0: list, index }) =>
          /^\d/.test(list) &&
          (!/^\d+\.\d/.test(list) || /(?:phase|section)s? $/i.test(text.slice(Math.max(0, index - 9), index))),
      )
    )
      return [];
    const between = text.slice(left.index + left[0].length, right.index);
    const [first, second] = [referencesIn(left[0]), referencesIn(right[0])];
    if (ARROW.test(between)) return [{ earlier: first, later: second, isArrow: true }];
    if (BLOCKS.test(between)) return [{ earlier: first, later: second }];
    return WAITS.test(between) ? [{ earlier: second, later: first }] : [];
  });
}

/** The form in which names are compared. */
export function keyOf(name: string): string {
  return withoutZeros(name).replace(/^T-/, 'T');
}

function referencesIn(list: string): Reference[] {
  const ranges = list.replace(/ \([^()]*\)/g, '').match(new RegExp(RANGE, 'g')) ?? [];
  return ranges.map((range) => {
    const [from = '', to] = range.match(new RegExp(NUMBER, 'g')) ?? [];
    // T004-007
    return [from, to && /^\d/.test(to) ? `${from.replace(/\d.*/, '')}${to}` : to];
  });
}

function plain(line: string): string {
  return line
    .slice(0, MAX_LINE)
    .replace(/[*`]|(?<![^\W_])_|_(?![^\W_])/g, '')
    .replace(/\s+/g, ' ')
    .trim();
}
