import QuickLRU from 'quick-lru';
import type { Attempt, Db, Task } from './schema.ts';
import { storeOf } from './sharing.ts';
import { listAttempts, listTasks } from './tasks.ts';
import { atOneInstant, mayRollBack } from './transaction.ts';

// A team's next step is decided many times for each task, from all its tasks and attempts. So a process keeps those, and
// reads again only the rows that the table `changes` names. Callers share the rows, and must not change them.

type Reader<Row> = (db: Db, team: string) => Promise<readonly Row[]>;

interface Kept<Row> {
  /** The last entry of `changes` that the rows reflect. */
  seq: number;
  rows: readonly Row[];
}

interface List<Row> {
  /** With `tasks`, only the rows of those. */
  read(db: Db, team: string, tasks?: string[]): Promise<Row[]>;
  taskOf(row: Row): string;
  placeOf(row: Row): number;
}

const KEPT_TEAMS = 20;

const keptLists = new WeakSet<readonly unknown[]>();

/** `listTasks`, for a process that asks again and again. */
export const keptTasks: Reader<Task> = keep({
  read: listTasks,
  taskOf: ({ id }) => id,
  placeOf: ({ position }) => position,
});

/** The same for `listAttempts`. */
export const keptAttempts: Reader<Attempt> = keep({
  read: listAttempts,
  taskOf: ({ task }) => task,
  placeOf: ({ id }) => id,
});

/** Makes a pure function of a list remember its result for a kept one, which is replaced when it changes. */
export function oncePerList<Work extends (rows: readonly never[]) => unknown>(work: Work): Work {
  const results = new WeakMap<readonly never[], unknown>();
  const remembering = (rows: readonly never[]): unknown => {
    if (!keptLists.has(rows)) return work(rows);
    if (!results.has(rows)) results.set(rows, work(rows));
    return results.get(rows);
  };
  return remembering as Work;
}

function keep<Row>(list: List<Row>): Reader<Row> {
  const stores = new WeakMap<Db, QuickLRU<string, Kept<Row>>>();
  return (db, team) =>
    atOneInstant(db, async (tx) => {
      const teams = stores.get(storeOf(tx)) ?? new QuickLRU({ maxSize: KEPT_TEAMS });
      stores.set(storeOf(tx), teams);
      const kept = teams.get(team);
      const now = (kept && (await catchUp(tx, team, list, kept))) ?? (await readWhole(tx, team, list));
      if (!mayRollBack(tx)) teams.set(team, now);
      keptLists.add(now.rows);
      return now.rows;
    });
}

async function readWhole<Row>(tx: Db, team: string, list: List<Row>): Promise<Kept<Row>> {
  const last = await tx.selectFrom('changes').select('seq').orderBy('seq', 'desc').limit(1).executeTakeFirst();
  return { seq: last?.seq ?? 0, rows: await list.read(tx, team) };
}

/** Null if `changes` does not have the entry that `kept` was read at, so that it may lack later ones too. */
async function catchUp<Row>(tx: Db, team: string, list: List<Row>, kept: Kept<Row>): Promise<Kept<Row> | null> {
  const since = tx.selectFrom('changes').selectAll().where('seq', '>=', kept.seq).orderBy('seq');
  const [first, ...later] = await since.execute();
  if (first?.seq !== kept.seq) return null;
  const { seq } = later.at(-1) ?? first;
  const changed = new Set(later.filter((each) => each.team === team).map(({ task }) => task));
  if (changed.size === 0) return { seq, rows: kept.rows };
  const rows = kept.rows.filter((row) => !changed.has(list.taskOf(row)));
  for (const row of await list.read(tx, team, [...changed])) {
    const place = list.placeOf(row);
    rows.splice(rows.findLastIndex((each) => list.placeOf(each) <= place) + 1, 0, row);
  }
  return { seq, rows };
}
