import { existsSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Kysely, sql } from 'kysely';
import { DroverError } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { processTable } from '../system/process-table.ts';
import { launchMarkIn } from '../system/processes.ts';
import { shellLine } from '../system/shell.ts';
import { listPanes } from '../system/tmux/panes.ts';
import { defaultSocket, Tmux } from '../system/tmux/server.ts';
import { listAgents } from './agents.ts';
import type { Db, Schema } from './schema.ts';
import { sqliteDialect } from './sqlite.ts';

// A store that is deleted or emptied under running agents. A new one would say that there are none.

/** The pid of each agent that runs from this home, by name. It asks the machine, not the store. */
export async function agentsRunning(home: Home): Promise<Map<string, number>> {
  const found = new Map<string, number>();
  const note = (mark: string, pid: number): void => {
    const [id, name] = mark.split(':');
    if (id === home.id && name && !found.has(name)) found.set(name, pid);
  };
  // An adopted agent has its mark only on its pane. A home with no agents' folder has none to look for.
  const panes = existsSync(join(home.dir, 'agents'))
    ? await listPanes(new Tmux(defaultSocket())).catch(() => null)
    : null;
  const isOurs = (entries: readonly string[]): boolean => launchMarkIn(entries)?.startsWith(`${home.id}:`) ?? false;
  for (const pid of processTable.withEnvironment(isOurs)) {
    // What an agent has left behind has no terminal.
    if ((processTable.one(pid)?.foreground ?? 0) > 0) note(launchMarkIn(processTable.environment(pid)) ?? '', pid);
  }
  for (const { tag, pid, death } of panes ?? []) if (!death) note(tag, pid);
  return found;
}

/** Says that the store at `path` has lost these agents, and how to go on. `what` completes "the store …". */
export function lostStore(path: string, what: string, running: ReadonlyMap<string, number>): DroverError {
  const rescued = statSync(rescuePath(path), { throwIfNoEntry: false })?.mtime.toISOString();
  const clear = shellLine(['rm', '-f', `${path}-wal`, `${path}-shm`]);
  const putBack = shellLine(rescued ? ['mv', rescuePath(path), path] : ['cp', 'BACKUP', path]);
  const source = rescued ? `The watchdog saved a copy at ${rescued}. Put it back` : 'If you have a backup, put it back';
  return lostAgents(path, what, running, `${source}: ${clear} && ${putBack} && drover watchdog start`);
}

/** The same for any kind of store. `remedy` says how to get it back. */
export function lostAgents(
  store: string,
  what: string,
  running: ReadonlyMap<string, number>,
  remedy: string,
): DroverError {
  const agents = [...running].map(([name, pid]) => `${name} (pid ${pid})`).join(', ');
  return new DroverError(
    'failed',
    `the store ${store} ${what}, but these agents still run, unwatched: ${agents}.`,
    remedy,
    'Or quit each agent in its tmux pane, and drover starts afresh. That loses mail and tasks, but no conversation or commit.',
  );
}

/** Saves what a connection that is still open can read of its lost store, which is all of a deleted one. */
export async function rescueStore(db: Db, path: string): Promise<void> {
  const draft = `${rescuePath(path)}.tmp`;
  try {
    writeFileSync(draft, '', { mode: 0o600 });
    await sql`vacuum into ${draft}`.execute(db);
    const copy = new Kysely<Schema>({ dialect: sqliteDialect(draft) });
    const agents = await sql`pragma journal_mode = wal`
      .execute(copy)
      .then(() => listAgents(copy))
      .finally(() => copy.destroy());
    if (agents.length > 0) renameSync(draft, rescuePath(path));
  } finally {
    for (const end of ['', '-wal', '-shm']) rmSync(draft + end, { force: true });
  }
}

function rescuePath(path: string): string {
  return `${path}.rescued`;
}
