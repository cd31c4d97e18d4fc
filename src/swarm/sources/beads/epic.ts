import type { Task } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { oneLine, plainText } from '../../../system/text.ts';
import { findFault, MAX_TASKS } from '../../tasks/graph.ts';
import type { Bd, Bead } from './bd.ts';

/** A bead of the epic, as a task. */
export interface EpicTask extends Pick<Task, 'id' | 'title' | 'description' | 'after'> {
  bead: Bead;
  /** Why bd says that it is not the team's to start; null when it is. */
  hold: string | null;
}

export interface Epic {
  /** By priority, then by id. */
  tasks: EpicTask[];
  /** Open sub-epics whose tasks are all closed. */
  closable: string[];
}

export interface Reader {
  /** The assignees that are the team's own. */
  ours: ReadonlySet<string>;
  /** Beads that are tasks already, and stay so even if they become epics with children. */
  known: ReadonlySet<string>;
}

const BLOCKING = new Set(['blocks', 'conditional-blocks', 'waits-for']);

export async function fetchEpic(bd: Bd, id: string, reader: Reader): Promise<Epic> {
  const beads = new Map((await bd.list()).map((bead) => [bead.id, bead]));
  // `list` leaves out some kinds of bead, such as gates, that a task can wait for.
  const members = descendantsOf(id, childrenOf(beads));
  for (const unlisted of new Set(members.flatMap(blockersOf).filter((each) => !beads.has(each)))) {
    const bead = await bd.show(unlisted).catch(() => null);
    if (bead) beads.set(unlisted, { ...bead, parent: '', dependencies: [] });
  }
  return describeEpic(id, beads, reader, Date.now());
}

/** Flattens the epic's tree into tasks. Pure. An epic that is missing or empty throws, so it is never taken for done. */
export function describeEpic(id: string, beads: ReadonlyMap<string, Bead>, reader: Reader, now: number): Epic {
  const refuse = (why: string, ...hints: string[]): DroverError =>
    new DroverError('usage', `epic ${id}: ${why}`, ...hints);
  if (!beads.has(id)) throw refuse('bd does not list it.');
  const children = childrenOf(beads);
  const members = descendantsOf(id, children);
  if (members.length === 0) throw refuse('it has no children.', `Add one: bd create "title" --parent ${id}`);
  if (members.length > MAX_TASKS) throw refuse(`it has more than ${MAX_TASKS.toLocaleString('en')} tasks.`);

  const inside = new Map(members.map((bead) => [bead.id, bead]));
  const isGroup = (bead: Bead): boolean =>
    bead.issue_type === 'epic' && children.has(bead.id) && !reader.known.has(bead.id);
  const tasksUnder = (bead: Bead): Bead[] => descendantsOf(bead.id, children).filter((each) => !isGroup(each));
  const lineageOf = (bead: Bead): Bead[] => {
    const lineage = new Set([bead]);
    for (const each of lineage) lineage.add(inside.get(parentOf(each)) ?? bead);
    return [...lineage];
  };

  const toTask = (bead: Bead): EpicTask => {
    // What a parent waits for, its children wait for too. The parent itself comes after them.
    const lineage = lineageOf(bead);
    const blockers = lineage
      .flatMap(blockersOf)
      .filter((each) => each !== id && !lineage.some((kin) => kin.id === each));
    const earlier = blockers
      .flatMap((each) => inside.get(each) ?? [])
      .flatMap((each) => (isGroup(each) ? tasksUnder(each) : each));
    const after = [...new Set([...earlier, ...tasksUnder(bead)].map((each) => each.id))].filter(
      (each) => each !== bead.id,
    );
    const outside = blockers.find((each) => !inside.has(each) && beads.get(each)?.status !== 'closed');
    const paused = lineage.filter((each) => each === bead || isGroup(each)).map((each) => pauseOf(each, now));
    const hold =
      (bead.assignee && !reader.ours.has(bead.assignee) && `it is assigned to ${oneLine(bead.assignee, 80)} in bd`) ||
      paused.find(Boolean) ||
      (outside && `it waits for ${outside}, which is outside the epic`) ||
      null;
    return { id: bead.id, title: oneLine(bead.title) || bead.id, description: briefOf(bead), after, bead, hold };
  };

  const tasks = members
    .filter((bead) => !isGroup(bead))
    .sort((a, b) => a.priority - b.priority || a.id.localeCompare(b.id, 'en', { numeric: true }))
    .map(toTask);
  const fault = findFault(tasks);
  if (fault) throw refuse(fault.why);
  const isFinished = (bead: Bead): boolean => tasksUnder(bead).every(({ status }) => status === 'closed');
  const closable = members.filter((bead) => isGroup(bead) && bead.status !== 'closed' && isFinished(bead));
  return { tasks, closable: closable.map((bead) => bead.id).reverse() };
}

/** All that a bead says to whoever works on it. */
export function briefOf({ description, design, acceptance_criteria: criteria }: Bead): string {
  const parts = [description, design && `Design:\n${design}`, criteria && `Acceptance criteria:\n${criteria}`];
  return plainText(parts.filter(Boolean).join('\n\n')).trim();
}

function pauseOf(bead: Bead, now: number): string | null {
  if (!['open', 'in_progress', 'closed'].includes(bead.status))
    return `${bead.id} is ${oneLine(bead.status, 40)} in bd`;
  return Date.parse(bead.defer_until) > now ? `${bead.id} is deferred in bd until ${bead.defer_until}` : null;
}

function parentOf(bead: Bead): string {
  return bead.parent || (bead.dependencies.find(({ type }) => type === 'parent-child')?.on ?? '');
}

function blockersOf(bead: Bead): string[] {
  return bead.dependencies.filter(({ type }) => BLOCKING.has(type)).map(({ on }) => on);
}

function childrenOf(beads: ReadonlyMap<string, Bead>): Map<string, Bead[]> {
  const children = new Map<string, Bead[]>();
  for (const bead of beads.values()) {
    const siblings = children.get(parentOf(bead)) ?? [];
    siblings.push(bead);
    children.set(parentOf(bead), siblings);
  }
  return children;
}

/** Parents before their children. */
function descendantsOf(id: string, children: ReadonlyMap<string, Bead[]>): Bead[] {
  const found = new Set(children.get(id));
  for (const bead of found) for (const child of children.get(bead.id) ?? []) if (child.id !== id) found.add(child);
  return [...found];
}
