import { oncePerList } from '../../store/kept.ts';
import type { Task } from '../../store/schema.ts';

export const MAX_TASKS = 10_000;

interface Node {
  id: string;
  after: readonly string[];
}

/** The first task with a repeated id, an unknown prerequisite, or a place in a cycle. */
export function findFault<T extends Node>(tasks: readonly T[]): { task: T; why: string } | null {
  const byId = new Map<string, T>();
  for (const task of tasks) {
    if (byId.has(task.id)) return { task, why: `the id "${task.id}" is used twice.` };
    byId.set(task.id, task);
  }
  for (const task of tasks) {
    const unknown = task.after.find((id) => !byId.has(id));
    if (unknown !== undefined) return { task, why: `task "${task.id}" comes after "${unknown}", an unknown id.` };
  }

  const ordered = new Set(inOrder(tasks).map(({ id }) => id));
  // Every task that cannot be ordered waits for another that cannot, so following them must come round.
  const path = new Map<string, number>();
  let task = tasks.find(({ id }) => !ordered.has(id));
  while (task && !path.has(task.id)) {
    path.set(task.id, path.size);
    task = byId.get(task.after.find((id) => !ordered.has(id)) ?? '');
  }
  if (!task) return null;
  const cycle = [...[...path.keys()].slice(path.get(task.id)), task.id];
  return { task, why: `there is a dependency cycle: ${cycle.join(' → ')}.` };
}

/** Whether the tasks that come after this one may start. */
export function isSettled({ status }: Pick<Task, 'status'>): boolean {
  return status === 'done' || status === 'skipped';
}

type Planned = Node & Pick<Task, 'status'> & Partial<Pick<Task, 'terms'>>;

/** The open tasks whose prerequisites are settled, in the plan's order. */
export const unblockedTasks = oncePerList(<T extends Planned>(tasks: readonly T[]): readonly T[] => {
  let settled: Set<string> | undefined;
  const isMet = (id: string): boolean => {
    settled ??= new Set(tasks.filter(isSettled).map((task) => task.id));
    return settled.has(id);
  };
  return tasks.filter(({ status, after }) => status === 'open' && after.every(isMet));
});

/** The same by priority, and then first the one with the longest chain waiting on it. */
export const readyTasks = oncePerList(<T extends Planned>(tasks: readonly T[]): readonly T[] => {
  const ready = unblockedTasks(tasks);
  if (ready.length < 2) return ready;
  const waiting = new Map<string, number>();
  for (const task of tasks.some(({ after }) => after.length > 0) ? inOrder(tasks).reverse() : []) {
    const length = isSettled(task) ? 0 : (waiting.get(task.id) ?? 0) + 1;
    for (const id of task.after) waiting.set(id, Math.max(waiting.get(id) ?? 0, length));
  }
  const priority = ({ terms }: T): number => terms?.priority ?? 0;
  return ready.toSorted((a, b) => priority(a) - priority(b) || (waiting.get(b.id) ?? 0) - (waiting.get(a.id) ?? 0));
});

/** Each task after its prerequisites. Those in or behind a cycle are left out. */
function inOrder<T extends Node>(tasks: readonly T[]): T[] {
  const unmet = new Map(tasks.map((task) => [task, task.after.length]));
  const followers = new Map<string, T[]>(tasks.map(({ id }) => [id, []]));
  for (const task of tasks) for (const id of task.after) followers.get(id)?.push(task);
  const order = tasks.filter((task) => task.after.length === 0);
  for (const task of order) {
    for (const follower of followers.get(task.id) ?? []) {
      unmet.set(follower, (unmet.get(follower) ?? 0) - 1);
      if (unmet.get(follower) === 0) order.push(follower);
    }
  }
  return order;
}
