import type { Db, Task } from '../store/schema.ts';
import { listTasks } from '../store/tasks.ts';
import { isSettled } from '../swarm/tasks/graph.ts';
import { isoTime } from '../system/clock.ts';
import { listSome, oneLine, plural } from '../system/text.ts';
import type { Need } from './needs.ts';

/** For so long, what a team that was shut down has left is shown as waiting. */
export const LEFT_BEHIND_MS = 7 * 24 * 3_600_000;

/** The unfinished tasks of the teams that were shut down lately. It asks git nothing, so `status` can afford it. */
export async function readUnfinished(db: Db): Promise<Need[]> {
  const needs: Need[] = [];
  const teams = db.selectFrom('teams').select(['name', 'settings']).where('status', '=', 'shutdown').orderBy('name');
  for (const { name, settings } of await teams.execute()) {
    const at = settings.shutdown?.at ?? 0;
    if (at <= Date.now() - LEFT_BEHIND_MS) continue;
    const left = (await listTasks(db, name)).filter((task) => !isSettled(task));
    if (left.length > 0) needs.push(needOfUnfinished(name, left, isoTime(at)));
  }
  return needs;
}

export function needOfUnfinished(team: string, tasks: readonly Pick<Task, 'id'>[], since: string | null): Need {
  return {
    kind: 'unfinished',
    agents: [],
    team,
    task: null,
    title: `Team ${team} was shut down with ${plural(tasks.length, 'task')} unfinished`,
    detail: oneLine(listSome(tasks.map(({ id }) => id)), 300),
    since,
    command: `drover swarm resume ${team}`,
  };
}
