import type { IssuesSource } from '../../../store/tables/teams.ts';
import type { TaskOutcome } from '../contract.ts';

/** An issue is closed by commits of its own, or by those of its sub-issues; never while one of those stays open. */
export function closedBy({ parts, repository, forked }: IssuesSource, tasks: readonly TaskOutcome[]): string[] {
  const done = new Map(tasks.filter(({ status }) => status === 'done').map((task) => [task.id, task]));
  const isClosed = (id: string): boolean => {
    const [task, own] = [done.get(id), Object.hasOwn(parts, id) && parts[id]];
    return !!task && !!own && task.commits.length + own.length > 0 && own.every(isClosed);
  };
  return [...done.keys()].filter(isClosed).map((id) => `Closes ${forked ? repository : ''}#${id}`);
}
