import type { Terms } from '../../../../store/tables/checks.ts';
import { listSome, oneLine, plainText, present } from '../../../../system/text.ts';
import { findFault, MAX_TASKS } from '../../../tasks/graph.ts';
import { type PlannedTask, type Reading, refusal, tooManyTasks } from '../reading.ts';
import type { State } from './states.ts';

// What Backlog.md, Task Master and Ralph have in common: items with a status, a priority and dependencies.

export interface Item {
  id: string;
  title: string;
  description: string;
  where: string;
  state: State;
  /** Why it is no task, if its state says so. */
  why: string;
  /** Compared in turn, and lower goes first. */
  rank: number[];
  /** The ids that it says it depends on. */
  needs: string[];
  /** The ids that only its parts or its parent make it depend on. One that is unknown, or closes a cycle, is dropped. */
  implied?: string[];
  /** How many unticked parts or criteria an item that is done still has. */
  unticked?: number;
  /** It has parts or criteria, and all are ticked, whatever its status says. */
  allTicked?: boolean;
  terms?: Terms | undefined;
}

type Tasks = Pick<Reading, 'tasks' | 'leftOut' | 'warnings'>;

/** The items to do and those that are done become tasks. The rest are left out, with all that must wait for them. */
export function toTasks(given: readonly Item[], name: string): Tasks {
  if (given.length > MAX_TASKS) throw tooManyTasks(name);
  // An id that was used again means the item that is still to do.
  const byId = new Map<string, Item>();
  for (const item of given) if (!isToDo(byId.get(item.id))) byId.set(item.id, item);
  const items = given.filter((item) => byId.get(item.id) === item || item.state !== 'done');
  const aside = setAside(items, byId);
  const kept = items.filter((item) => !aside.has(item));
  const ids = new Set(kept.map(({ id }) => id));
  const ranks = ranksOf(kept.filter(isToDo));
  const warnings: string[] = [];

  const tasks = kept.map((item): PlannedTask => {
    const needs = isToDo(item) ? [...new Set(item.needs)] : [];
    for (const id of needs.filter((each) => !ids.has(each))) {
      const gone = byId.get(id);
      const why = `task "${item.id}" depends on "${id}", which is not in the plan.`;
      if (!gone) throw refusal(name, item.where, why, 'If that is done or gone, take it out of the dependencies.');
      warnings.push(`${name}, ${item.where}: task ${item.id} goes ahead without ${id}, since ${gone.why}.`);
    }
    const priority = ranks.get(item);
    const terms = { ...item.terms, ...(priority && { priority }) };
    return {
      id: item.id,
      title: oneLine(item.title),
      description: plainText(item.description)
        .split('\n')
        .map((line) => line.trimEnd())
        .join('\n')
        .trim(),
      after: needs.filter((id) => ids.has(id)),
      status: isToDo(item) ? 'open' : 'done',
      where: item.where,
      ...(Object.keys(terms).length > 0 && { terms }),
    };
  });
  // What a finished task depended on is only history, which must not get the plan refused.
  const optional = kept.map((item) => [...(isToDo(item) ? [] : item.needs), ...(item.implied ?? [])]);
  linkWithoutCycles(
    tasks,
    optional.map((list) => list.filter((id) => ids.has(id))),
  );

  const unknown = kept.filter(({ state }) => state === 'unknown');
  for (const why of new Set(unknown.map((item) => item.why))) {
    const which = listSome(unknown.flatMap((item) => (item.why === why ? item.id : [])));
    warnings.push(`${name}: ${which}: ${why}, which is taken to mean that it is still to do.`);
  }
  const ticked = kept.flatMap((item) => (isToDo(item) && item.allTicked ? item.id : []));
  if (ticked.length > 0)
    warnings.push(
      `${name}: ${listSome(ticked, 30)}: all its criteria or subtasks are ticked, but it will run. If it is done, set its status.`,
    );
  const leftOut = items.flatMap((item) => {
    const unticked =
      item.state === 'done' && item.unticked && `it is marked done, with ${item.unticked} still unticked`;
    const why = aside.get(item) ?? unticked;
    return why ? { where: item.where, text: oneLine(`${item.id}: ${item.title}`, 200), why } : [];
  });
  return { tasks, leftOut, warnings };
}

export function isToDo(item: Pick<Item, 'state'> | undefined): boolean {
  return item?.state === 'open' || item?.state === 'unknown';
}

/** A part of a description, or nothing if there is no text for it. */
export function section(title: string, text: string): string | false {
  return text.trim() !== '' && `${title}:\n${text.trim()}`;
}

export function paragraphs(parts: readonly (string | false | undefined)[]): string {
  return present(parts).join('\n\n');
}

/** Each item that is no task, and why. What was given up holds nothing back; what is only put off does. */
function setAside(items: readonly Item[], byId: ReadonlyMap<string, Item>): Map<Item, string> {
  const aside = new Map(items.flatMap((item) => (isToDo(item) || item.state === 'done' ? [] : [[item, item.why]])));
  const followers = new Map<Item | undefined, Item[]>(items.map((item) => [item, []]));
  for (const item of items.filter(isToDo))
    for (const id of [...item.needs, ...(item.implied ?? [])]) followers.get(byId.get(id))?.push(item);
  for (const item of aside.keys()) {
    for (const follower of item.state === 'cancelled' ? [] : (followers.get(item) ?? []))
      if (!aside.has(follower)) aside.set(follower, `it waits for ${item.id}, which is left out`);
  }
  return aside;
}

/** From 1, and the same for items that rank the same. Empty if they all do. */
function ranksOf(items: readonly Item[]): Map<Item, number> {
  const sorted = items.toSorted(byRank);
  const ranks = new Map<Item, number>();
  let rank = 0;
  for (const [at, item] of sorted.entries()) {
    const previous = sorted[at - 1];
    ranks.set(item, previous && byRank(previous, item) === 0 ? rank : ++rank);
  }
  return rank > 1 ? ranks : new Map();
}

export function byRank(a: Pick<Item, 'rank'>, b: Pick<Item, 'rank'>): number {
  const at = a.rank.findIndex((value, index) => value !== b.rank[index]);
  return at < 0 ? 0 : (a.rank[at] ?? 0) - (b.rank[at] ?? 0);
}

/** Gives each task those of its `extra` prerequisites that close no cycle. */
function linkWithoutCycles(tasks: PlannedTask[], extra: readonly string[][]): void {
  const links = tasks.flatMap((task, at) => (extra[at] ?? []).map((id) => ({ task, id })));
  // All at once where that works, and otherwise half by half.
  const link = (some: typeof links): void => {
    const before = new Map(some.map(({ task }) => [task, task.after]));
    for (const { task, id } of some) if (!task.after.includes(id)) task.after = [...task.after, id];
    if (!findFault(tasks)) return;
    for (const [task, after] of before) task.after = after;
    const half = Math.floor(some.length / 2);
    if (half > 0) for (const part of [some.slice(0, half), some.slice(half)]) link(part);
  };
  if (!findFault(tasks)) link(links);
}
