import type { JournalEvent } from '../store/events.ts';
import { record } from '../store/journal.ts';
import { withdrawMessages } from '../store/messages.ts';
import type { Agent, Db, Subagent } from '../store/schema.ts';
import { oneLine } from '../system/text.ts';

/** One parent's subagents. */
export interface Registry {
  key: string;
  host: string;
  /** The agent whose registry it is; null for a `--state-dir`. */
  parent: Agent | null;
  /** The flag and value that name it in a command. */
  flags: [string, string];
}

type WithoutPrefix<Event> = Event extends `subagent-${infer Word}` ? Word : never;

/** Something that happened to a row, for its trail and the journal. */
export interface Happening {
  event: WithoutPrefix<JournalEvent>;
  text: string;
}

export const MAIL_TYPE = 'subagent';
const MAX_TRAIL = 30;

/** A name that is removed and used again is another agent, with another registry. */
export function registryOf(parent: Agent): Registry {
  const key = `agent:${parent.name}:${parent.createdAt}`;
  return { key, host: parent.host, parent, flags: ['--parent', parent.name] };
}

export function isOpen({ status }: Pick<Subagent, 'status'>): boolean {
  return status === 'running' || status === 'probe_failed';
}

/** By name, and oldest generation first. */
export function listRows(db: Db, registry: Registry, name?: string): Promise<Subagent[]> {
  const query = db.selectFrom('subagents').selectAll().where('registry', '=', registry.key);
  return (name === undefined ? query : query.where('name', '=', name)).orderBy('name').orderBy('gen').execute();
}

/** The newest generation of each name. */
export function latestRows(rows: readonly Subagent[]): Subagent[] {
  return [...new Map(rows.map((row) => [row.name, row])).values()];
}

export type NewRow = Pick<Subagent, 'name' | 'gen' | 'class' | 'task' | 'spawnedAt' | 'deadlineAt'> & Partial<Subagent>;

export async function addRow(tx: Db, registry: Registry, fields: NewRow, happening: Happening): Promise<Subagent> {
  const row: Subagent = {
    registry: registry.key,
    parent: registry.parent?.name ?? null,
    parentGeneration: registry.parent?.generation ?? null,
    status: 'running',
    observed: false,
    agentId: null,
    sessionId: null,
    prompt: null,
    transcript: null,
    extensions: 0,
    told: {},
    trail: [happening.text],
    ending: null,
    endedAt: null,
    ...fields,
  };
  await tx.insertInto('subagents').values(row).execute();
  await journal(tx, registry, row, happening);
  return row;
}

/** Call it in the transaction that read `row`. Closing a row withdraws the warnings about it that are still queued. */
export async function changeRow(
  tx: Db,
  registry: Registry,
  row: Subagent,
  changes: Partial<Subagent>,
  happening?: Happening,
): Promise<Subagent> {
  const closes = isOpen(row) && !isOpen({ ...row, ...changes });
  const all = {
    ...(closes && { endedAt: Date.now() }),
    ...(happening && { trail: [...row.trail, oneLine(happening.text, 500)].slice(-MAX_TRAIL) }),
    ...changes,
  };
  await tx
    .updateTable('subagents')
    .set(all)
    .where('registry', '=', row.registry)
    .where('name', '=', row.name)
    .where('gen', '=', row.gen)
    .execute();
  if (closes) await withdrawMail(tx, row);
  if (happening) await journal(tx, registry, row, happening);
  return { ...row, ...all };
}

/** Withdraws queued mail about the row: all of it, or that of the events that `events` matches. */
export async function withdrawMail(tx: Db, row: Subagent, events = /./): Promise<void> {
  if (row.parent === null) return;
  await withdrawMessages(tx, row.parent, ({ type, text }) => {
    const [event = ''] = text.split(' ', 1);
    return type === MAIL_TYPE && events.test(event) && text.startsWith(`${event} ${labelOf(row)} `);
  });
}

export function labelOf({ name, gen }: Pick<Subagent, 'name' | 'gen'>): string {
  return `${name} gen=${gen}`;
}

function journal(tx: Db, registry: Registry, row: Subagent, { event, text }: Happening): Promise<void> {
  const { host, parent, flags } = registry;
  const detail = { subagent: row.name, gen: row.gen, ...(!parent && { stateDir: flags[1] }) };
  const entry = { event: `subagent-${event}`, text: `subagent ${labelOf(row)}: ${text}`, detail } as const;
  return record(tx, { host, agent: parent?.name, team: parent?.team }, entry);
}
