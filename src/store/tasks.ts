import { type SelectQueryBuilder, sql } from 'kysely';
import { DroverError } from '../system/errors.ts';
import type { Attempt, Db, Schema, Task } from './schema.ts';

/** Keeps one insert below every engine's limit on parameters. */
const INSERT_BATCH = 500;

/** With `ids`, only those. */
export async function listTasks(db: Db, team: string, ids?: readonly string[]): Promise<Task[]> {
  if (ids?.length === 0) return [];
  const all = db.selectFrom('tasks').selectAll().where('team', '=', team).orderBy('position');
  return (ids ? all.where('id', 'in', ids) : all).execute();
}

/** The commits that the team's tasks have handed in. */
export async function listClaimedCommits(db: Db, team: string): Promise<string[]> {
  const rows = db
    .selectFrom('tasks')
    .select('commits')
    .where('team', '=', team)
    .where('commits', '<>', sql<string[]>`'[]'`);
  return (await rows.execute()).flatMap(({ commits }) => commits);
}

export async function getTask(db: Db, team: string, id: string): Promise<Task> {
  const task = await db
    .selectFrom('tasks')
    .selectAll()
    .where('team', '=', team)
    .where('id', '=', id)
    .executeTakeFirst();
  if (task) return task;
  throw new DroverError(
    'usage',
    `team ${team} has no task ${JSON.stringify(id)}.`,
    `List them: drover task list --team ${team}`,
  );
}

export type NewTask = Pick<Task, 'id' | 'title' | 'description' | 'after' | 'status'> &
  Partial<Pick<Task, 'reason' | 'mirror' | 'terms'>>;

/** Adds tasks after the team's last one. */
export async function addTasks(db: Db, team: string, tasks: readonly NewTask[]): Promise<void> {
  const { last } = await db
    .selectFrom('tasks')
    .select(({ fn }) => fn.max<number | null>('position').as('last'))
    .where('team', '=', team)
    .executeTakeFirstOrThrow();
  const rows = tasks.map(
    ({ id, title, description, after, status, reason = null, mirror = null, terms = null }, index) => {
      const position = (last ?? 0) + 1 + index;
      return { team, id, title, description, after, status, reason, mirror, terms, position, commits: [], attempts: 0 };
    },
  );
  for (let start = 0; start < rows.length; start += INSERT_BATCH) {
    await db
      .insertInto('tasks')
      .values(rows.slice(start, start + INSERT_BATCH))
      .execute();
  }
}

/** For anything but the status, which only `apply` in swarm/tasks changes. */
export async function updateTask(
  db: Db,
  team: string,
  id: string,
  changes: Partial<Task> & { status?: never },
): Promise<void> {
  await db.updateTable('tasks').set(changes).where('team', '=', team).where('id', '=', id).execute();
}

/** With `host`, those of its workers and of the teams that it runs. */
export async function openAttempts(
  db: Db,
  filter: { team?: string; task?: string; agent?: string; host?: string } = {},
): Promise<Attempt[]> {
  // Written out, since a partial index serves only a query that repeats its condition.
  let query = db.selectFrom('attempts').selectAll().where('phase', '<>', sql.lit('ended'));
  if (filter.team !== undefined) query = query.where('team', '=', filter.team);
  if (filter.task !== undefined) query = query.where('task', '=', filter.task);
  if (filter.agent !== undefined) query = query.where('agent', '=', filter.agent);
  if (filter.host !== undefined) {
    const workers = db.selectFrom('agents').select('name').where('host', '=', filter.host);
    const teams = db.selectFrom('teams').select('name').where('host', '=', filter.host);
    query = query.where((where) => where('agent', 'in', workers).or('team', 'in', teams));
  }
  // Asked for this order, SQLite would go through every attempt that there has been.
  return (await query.execute()).sort((a, b) => a.id - b.id);
}

/** The attempt that the agent has been told about and may still finish. */
export async function heldAttempt(db: Db, agent: string): Promise<Attempt | null> {
  const [attempt] = await openAttempts(db, { agent });
  return attempt?.phase === 'working' || attempt?.phase === 'verifying' ? attempt : null;
}

/** Oldest first. With `tasks`, only those at these. */
export function listAttempts(db: Db, team: string, tasks?: readonly string[]): Promise<Attempt[]> {
  const all = db.selectFrom('attempts').selectAll().where('team', '=', team).orderBy('id');
  return (tasks ? all.where('task', 'in', tasks) : all).execute();
}

/** The attempts at the same task that came before this one. */
export async function earlierAttempts(db: Db, { id, team, task }: Attempt): Promise<Attempt[]> {
  return (await listAttempts(db, team, [task])).filter((each) => each.id < id);
}

/** The newest attempt that reached the worker, or the newest `before` the one with that id. */
export function findLastBegun(db: Db, team: string, worker: string, before?: number): Promise<Attempt | undefined> {
  const begun = begunBy(db, team, worker).orderBy('id', 'desc').limit(1);
  return (before === undefined ? begun : begun.where('id', '<', before)).executeTakeFirst();
}

/** The next attempt after this one that reached the same worker. */
export function findNextBegun(db: Db, { id, team, agent }: Attempt): Promise<Attempt | undefined> {
  return begunBy(db, team, agent).where('id', '>', id).orderBy('id').limit(1).executeTakeFirst();
}

function begunBy(db: Db, team: string, agent: string): SelectQueryBuilder<Schema, 'attempts', Attempt> {
  const own = db.selectFrom('attempts').selectAll().where('team', '=', team).where('agent', '=', agent);
  return own.where('startCommit', 'is not', null);
}

/** Notes that the work of an abandoned attempt has been saved after all. */
export async function markReleased(db: Db, { id }: Attempt): Promise<void> {
  await db.updateTable('attempts').set({ outcome: 'released' }).where('id', '=', id).execute();
}
