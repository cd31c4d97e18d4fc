import { DroverError } from '../system/errors.ts';
import type { Task, Team } from './schema.ts';
import type { Revert } from './tables/reverts.ts';

type Settled = Pick<Team, 'settings'>;

/** The last time that the task was taken out of the accepted work. */
export function lastRevert({ settings }: Settled, id: string): Revert | undefined {
  return settings.reverted?.findLast(({ task }) => task === id);
}

export function isDropped(team: Settled, { id, status }: Pick<Task, 'id' | 'status'>): boolean {
  return status === 'skipped' && lastRevert(team, id)?.as === 'dropped';
}

/** Nothing is merged, pushed or reported on while it still has a task that a person has taken out. */
export function refuseIfReverting({ name, settings: { reverting } }: Team): void {
  if (!reverting) return;
  const hint = `If no command is doing that, run the same one again, or: drover swarm wait ${name}`;
  throw new DroverError('refused', `task ${reverting.task} is being ${reverting.as}.`, hint);
}

/** The commits that no longer stand, and those that took them out. Both stay in the history. */
export function revertedCommits({ settings }: Settled): Set<string> {
  return new Set(settings.reverted?.flatMap(({ commits, revert }) => (revert ? [...commits, revert] : commits)));
}
