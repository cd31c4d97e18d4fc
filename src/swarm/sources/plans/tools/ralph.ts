import type { JsonPath, UserJson } from '../../../../system/json.ts';
import { listSome, oneLine } from '../../../../system/text.ts';
import { inStages } from '../order.ts';
import { type Reading, refusal } from '../reading.ts';
import { findTerms, termsOf } from '../terms.ts';
import { type Fields, idsOf, inOrder, isFields, sectionsOf, textOf, valuesOf, wordsOf } from './fields.ts';
import { byRank, type Item, isToDo, paragraphs, toTasks } from './items.ts';
import { ASIDE, findLists, ID, idIn, isTracked, PASSES, progressOf, STATUS, titleOf } from './ralph-stories.ts';
import { priorityOf } from './states.ts';

interface Story {
  fields: Fields;
  path: JsonPath;
  groups: Fields[];
}

const PHASES = /^(phases|milestones|sprints|waves|stages)$/;
const NEEDS = /^(depends( on)?|dependencies|deps|blocked by)$/;
const COMMAND = /^(verify|verification|test|check|validation) (command|cmd)s?$/;
const NOT_FOR_WORKERS = [ID, PASSES, STATUS, ASIDE, NEEDS, /^(title|description|priority|blocks|started)$/];
const MAX_PREAMBLE = 8000;

/** Null for JSON of another shape. */
export function readRalph(json: UserJson, name: string): Reading | null {
  const { lists, others } = findLists(json.value);
  if (lists.length === 0) return null;
  const whereIs = (path: JsonPath): string => `line ${json.lineOf(path)}`;
  const stories = lists.flatMap(({ entries, groups }) =>
    entries.map(({ value, path }): Story => {
      if (isFields(value)) return { fields: value, path, groups };
      throw refusal(name, whereIs(path), 'a story must be an object, with a title or a description.');
    }),
  );
  const items = itemsOf(stories, whereIs);
  const { tasks, leftOut, warnings } = toTasks(items, name);
  for (const { value, path } of others.flatMap(({ entries }) => entries)) {
    const text = oneLine(isFields(value) ? titleOf(value) : textOf(value), 200);
    leftOut.push({ where: whereIs(path), text, why: 'it has no "passes" or "status", as the stories have' });
  }
  const unranked = items.filter((item) => isToDo(item) && item.rank[1] === Number.MAX_VALUE).map(({ id }) => id);
  const hasPriorities = items.some(({ rank }) => rank[1] !== Number.MAX_VALUE);
  if (hasPriorities && unranked.length > 0)
    warnings.push(`${name}: with no priority that drover can read, these go last: ${listSome(unranked)}.`);

  // Ralph does one story at a time, by priority. Only a plan that says what each depends on can do without that order.
  const saysNeeds = ({ fields }: Story): boolean => Object.keys(fields).some((key) => NEEDS.test(wordsOf(key)));
  const isGraph =
    items.some(({ needs }) => needs.length > 0) &&
    stories.every((story, at) => at === 0 || !isToDo(items[at]) || saysNeeds(story));
  const ranks = new Map(items.map(({ id, rank }) => [id, rank]));
  const sorted = tasks.map((task) => ({ ...task, rank: ranks.get(task.id) ?? [] })).sort(byRank);
  const staged = inStages(sorted, (a, b) => isGraph && a.rank[0] === b.rank[0]);
  const follows = new Map(staged.map((task) => [task.id, task.follows ?? []]));
  const text = paragraphs(
    outside(
      json.value,
      stories.map(({ path }) => path),
    ),
  );
  return {
    format: 'Ralph',
    order: isGraph || hasPriorities ? 'priority' : 'written',
    preamble: text.length > MAX_PREAMBLE ? `${text.slice(0, MAX_PREAMBLE)}…\n\nThe rest is in ${name}.` : text,
    tasks: tasks.map((task) => ({ ...task, follows: follows.get(task.id) ?? [] })),
    leftOut,
    warnings,
  };
}

function itemsOf(stories: readonly Story[], whereIs: (path: JsonPath) => string): Item[] {
  const taken = new Set(stories.map(({ fields }) => idIn(fields)));
  const ids = stories.map(({ fields }, at) => idIn(fields) || `${taken.has(String(at + 1)) ? 'task-' : ''}${at + 1}`);
  const phases = [...new Set(stories.map(phaseOf))];
  // A dependency may name a phase or an epic, which stands for all its stories.
  const members = new Map<string, string[]>();
  const blockers = new Map<string, string[]>();
  for (const [at, { fields, groups }] of stories.entries()) {
    const note = (lists: Map<string, string[]>, key: string): unknown =>
      lists.set(key, [...(lists.get(key) ?? []), ids[at] ?? '']);
    for (const group of groups) note(members, idIn(group));
    for (const id of valuesOf(fields, /^blocks$/).flatMap(idsOf)) note(blockers, id);
  }
  const needsOf = (fields: Fields): string[] =>
    valuesOf(fields, NEEDS)
      .flatMap(idsOf)
      .flatMap((id) => (taken.has(id) ? id : (members.get(id) ?? id)));
  return stories.map((story, at) => {
    const id = ids[at] ?? '';
    const priority = priorityOf(textOf(valuesOf(story.fields, /^priority$/)[0]));
    return {
      id,
      ...wordingOf(story),
      where: whereIs(story.path),
      rank: [phases.indexOf(phaseOf(story)), priority ?? Number.MAX_VALUE],
      needs: [...needsOf(story.fields), ...(blockers.get(id) ?? [])],
      implied: story.groups.flatMap(needsOf),
    };
  });
}

function wordingOf({ fields, path, groups }: Story): Omit<Item, 'id' | 'where' | 'rank' | 'needs'> {
  const title = oneLine(titleOf(fields), 120);
  const description = textOf(valuesOf(fields, /^description$/)[0]);
  const listed = (keys: RegExp): unknown[] => valuesOf(fields, keys).flat();
  const checks = [...listed(/^verify$/).map(textOf), ...listed(COMMAND).map((each) => `\`\`${textOf(each)}\`\``)];
  const progress = progressOf(fields, path, groups);
  const hasStepsLeft = listed(/\b(sub ?)?tasks$/).some((step) => isTracked(step) && isToDo(progressOf(step)));
  const isReopened = progress.state === 'done' && hasStepsLeft;
  return {
    title,
    description: paragraphs([
      isReopened && 'This story is marked done, so do only those of its tasks that are not.',
      description !== title && description,
      ...sectionsOf(fields, NOT_FOR_WORKERS),
      ...groups.map(
        (group) => `It is part of "${oneLine(titleOf(group) || idIn(group), 120)}". ${textOf(group.description)}`,
      ),
    ]),
    ...(isReopened ? { state: 'unknown', why: 'it is marked done but has tasks left' } : progress),
    unticked: listed(/./).filter((each) => isFields(each) && valuesOf(each, PASSES).includes(false)).length,
    terms: termsOf(findTerms(checks.flatMap((check) => (check.includes('\n') ? [] : `verify: ${check}`)))),
  };
}

/** The same for the stories of one phase, and for all that are in none. */
function phaseOf({ path }: Story): string {
  const at = path.findIndex((key) => PHASES.test(wordsOf(String(key))));
  return at < 0 ? '' : path.slice(0, at + 2).join();
}

/** All that the file says outside the stories at `paths`, but for its branch: the team has its own. */
function outside(value: unknown, paths: readonly JsonPath[]): (string | false)[] {
  return inOrder(isFields(value) ? value : {}).flatMap(([key, each]) => {
    const inner = paths.flatMap(([first, ...rest]) => (first === key ? [rest] : []));
    return inner.length > 0 ? outside(each, inner) : sectionsOf({ [key]: each }, [/branch|^\$schema$/]);
  });
}
