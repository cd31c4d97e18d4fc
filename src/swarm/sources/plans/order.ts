import { isSettled } from '../../tasks/graph.ts';
import type { PlannedTask } from './reading.ts';

/** Past this many links between two stages, one task of the later stage goes first and the others follow that. */
const MAX_LINKS = 1000;

/**
 * Makes the tasks follow each other as they are listed. Neighbours for which `together` holds form a stage, and run side
 * by side. Tasks in a cycle follow nothing, and are left for `findFault`.
 */
export function inStages<T extends PlannedTask>(tasks: readonly T[], together: (a: T, b: T) => boolean): T[] {
  const stages: T[][] = [];
  // A task that is done, as are all that it needed, puts nothing off, though it may be listed last under "Completed".
  const past = new Set(afterPrerequisites(tasks.filter(isSettled), tasks));
  const awaited = tasks.filter((task) => !past.has(task));
  for (const task of afterPrerequisites(tasks, awaited)) {
    const stage = stages.at(-1);
    if (stage?.[0] && together(stage[0], task)) stage.push(task);
    else stages.push([task]);
  }
  const follows = new Map<T, string[]>();
  let lastOpen: T[] = [];
  for (const [index, stage] of stages.entries()) {
    const open = stage.filter((task) => !isSettled(task));
    const [first] = open;
    if (!first) continue;
    // A task that is done holds nothing back, so the order must also reach past it.
    const earlier = [...new Set([...lastOpen, ...(stages[index - 1] ?? [])])].map(({ id }) => id);
    const tooMany = earlier.length > 1 && earlier.length * open.length > MAX_LINKS;
    for (const task of open) follows.set(task, tooMany && task !== first ? [first.id] : earlier);
    lastOpen = open;
  }
  return tasks.map((task) => ({ ...task, follows: follows.get(task) ?? [] }));
}

/** As listed, but a task that needs one of `awaited` is put off until just after that, or left out if that never comes. */
function afterPrerequisites<T extends PlannedTask>(tasks: readonly T[], awaited: readonly T[]): T[] {
  const unmet = new Map<T, number>();
  const waiting = new Map<string, T[]>(awaited.map(({ id }) => [id, []]));
  const order: T[] = [];
  for (const task of tasks) {
    const needed = task.after.flatMap((id) => (waiting.has(id) ? id : []));
    for (const id of needed) waiting.get(id)?.push(task);
    unmet.set(task, needed.length);
    const due = needed.length === 0 ? [task] : [];
    for (const next of due) {
      order.push(next);
      for (const follower of waiting.get(next.id) ?? []) {
        unmet.set(follower, (unmet.get(follower) ?? 0) - 1);
        if (unmet.get(follower) === 0) due.push(follower);
      }
      waiting.delete(next.id);
    }
  }
  return order;
}
