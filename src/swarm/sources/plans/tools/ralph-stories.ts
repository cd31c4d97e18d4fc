import type { JsonPath } from '../../../../system/json.ts';
import { oneLine } from '../../../../system/text.ts';
import { type Fields, idOf, isFields, textOf, valuesOf, wordsOf } from './fields.ts';
import type { Item } from './items.ts';
import { stateOf } from './states.ts';

// Ralph's prd.json has `userStories`, each of which `passes` or not. Its many copies rename the keys, have a bare list,
// or put the stories in phases or epics. This finds the stories, and how each stands.

export interface List {
  /** The words of its key. */
  name: string;
  entries: { value: unknown; path: JsonPath }[];
  /** The phases or epics that it is in, outermost first. */
  groups: Fields[];
}

export const ID = /^((story|task|feature) )?id$/;
export const PASSES = /^(is )?(pass|passes|passed|passing|done|completed?|implemented)$/;
export const STATUS = /^(status|state)$/;
export const ASIDE = /^(is )?(skip|skipped|cancell?ed|deferred|blocked)$/;
const STORIES = /\bstories$/;
const WORK = /^$|\b(stories|tasks|features|items|todos|tickets|issues|bugs|backlog)$/;
const FOR_LATER = /\b(future|deferred|icebox|later|archived?|out of scope)\b/;
const TITLES = [/^title$/, /^name$/, /^(summary|story|task|feature|subject)$/, /^description$/];

/** The lists of stories, however deep. Beside those, a list with no sign of progress only describes the product. */
export function findLists(file: unknown): { lists: List[]; others: List[] } {
  const found = listsIn(file, [], []);
  const tracked = found.filter(
    ({ name, entries }) => STORIES.test(name) || entries.some(({ value }) => isTracked(value)),
  );
  const lists = tracked.length > 0 ? tracked : found;
  return { lists, others: found.filter((list) => !lists.includes(list)) };
}

function listsIn(value: unknown, path: JsonPath, groups: Fields[]): List[] {
  if (isFields(value)) return Object.entries(value).flatMap(([key, each]) => listsIn(each, [...path, key], groups));
  if (!Array.isArray(value)) return [];
  const name = wordsOf(String(path.at(-1) ?? ''));
  const entries = value.map((each, at) => ({ value: each, path: [...path, at] }));
  const inner = entries.map((entry) =>
    isFields(entry.value) ? listsIn(entry.value, entry.path, [...groups, entry.value]) : [],
  );
  const passes = value.some((each) => isFields(each) && 'passes' in each);
  // The tasks of a story are its steps, and those of a phase are stories.
  const mayHaveSteps = passes || /\b(stories|tasks)$/.test(name);
  if (inner.flat().some((list) => STORIES.test(list.name) || (WORK.test(list.name) && !mayHaveSteps)))
    return entries.flatMap((entry, at) => (inner[at]?.length ? inner[at] : { name, entries: [entry], groups }));
  const isStory = (each: unknown): boolean => {
    if (!isFields(each) || titleOf(each) === '') return false;
    if (STORIES.test(name) || valuesOf(each, PASSES).length > 0) return true;
    return ('title' in each || 'description' in each) && (isTracked(each) || (name !== '' && idIn(each) !== ''));
  };
  return (WORK.test(name) || passes) && value.some(isStory) ? [{ name, entries, groups }] : [];
}

/** `path` leads to the story, and `groups` are its phases or epics. */
export function progressOf(
  story: Fields,
  path: JsonPath = [],
  groups: readonly Fields[] = [],
): Pick<Item, 'state' | 'why'> {
  const [passes, status] = [PASSES, STATUS].map((keys) =>
    valuesOf(story, keys).find((value) => typeof value !== 'object'),
  );
  const flag = passes === undefined ? undefined : stateOf(textOf(passes));
  const said = stateOf(textOf(status));
  if (flag?.state === 'done') return flag;
  if (said.state === 'done') return flag ? { state: 'unknown', why: `${said.why} but it does not pass` } : said;
  if (said.state === 'cancelled' || said.state === 'waiting') return said;
  const aside = Object.keys(story).find((key) => ASIDE.test(wordsOf(key)) && story[key] === true);
  if (aside) return { ...stateOf(wordsOf(aside).replace(/^is /, '')), why: `it is marked "${aside}"` };
  const later = path.map(String).find((key) => FOR_LATER.test(wordsOf(key)));
  if (later) return { state: 'waiting', why: `it is under "${oneLine(later, 40)}"` };
  for (const group of groups) {
    const { state } = progressOf(group);
    const holds = state === 'cancelled' || state === 'waiting' || (state === 'done' && !isTracked(story));
    if (holds) return { state, why: `"${oneLine(titleOf(group), 40)}", which it is part of, is set aside` };
  }
  const isFiled = path.some((key) => /^(completed|done|finished)\b/.test(wordsOf(String(key))));
  return flag ?? (isFiled && status === undefined ? stateOf('done') : said);
}

export function isTracked(entry: unknown): entry is Fields {
  return isFields(entry) && [PASSES, STATUS].some((keys) => valuesOf(entry, keys).length > 0);
}

export function titleOf(fields: Fields): string {
  const texts = TITLES.flatMap((keys) => valuesOf(fields, keys)).filter((value) => typeof value === 'string');
  return texts.find((text) => text.trim() !== '')?.trim() ?? '';
}

export function idIn(fields: Fields): string {
  return idOf(valuesOf(fields, ID)[0]);
}
