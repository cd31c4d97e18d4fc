import type { Task } from '../../store/schema.ts';
import { isSettled } from './graph.ts';

interface Place {
  before: Place[];
  /** The task that comes next in its chain. */
  next?: Place;
  /** The search that last reached it. */
  seen?: number;
}

/**
 * The most tasks that could ever run side by side. That is also the fewest chains that hold them all (Dilworth's theorem),
 * so each task is joined to an earlier one where it can be, and the chains are counted.
 */
export function mostSideBySide(tasks: readonly Pick<Task, 'id' | 'after' | 'status'>[]): number {
  const open = tasks.filter((task) => !isSettled(task));
  const places = new Map<string, Place>(open.map(({ id }) => [id, { before: [] }]));
  for (const { id, after } of open)
    Object.assign(places.get(id) ?? {}, { before: after.flatMap((each) => places.get(each) ?? []) });
  // What a search reached in vain is of no use to the next one either, so only a success starts afresh.
  let joined = 0;
  for (const place of places.values()) if (join(place, joined)) joined++;
  return places.size - joined;
}

interface Step {
  /** The task that looks for a chain to join. */
  seeker: Place;
  at: Place;
  /** The step by which another task would take the seeker's present place. */
  ousted?: Step | undefined;
}

/** Finds the task an earlier one that nothing follows yet, moving other tasks to other chains if need be. */
function join(task: Place, search: number): boolean {
  const steps: Step[] = [];
  const look = (from: Place, seeker: Place, ousted?: Step): void => {
    for (const at of from.before) {
      if (at.seen !== search) steps.push({ seeker, at, ousted });
      at.seen = search;
    }
  };
  look(task, task);
  for (const step of steps) {
    const { next } = step.at;
    if (!next) {
      for (let move: Step | undefined = step; move; move = move.ousted) move.at.next = move.seeker;
      return true;
    }
    look(step.at, step.seeker, step.ousted);
    look(next, next, step);
  }
  return false;
}
