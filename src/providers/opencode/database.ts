import { join, resolve } from 'node:path';
import type { DatabaseSyncInstance as Database } from '@photostructure/sqlite';
import { type Call, callOf } from '../calls.ts';
import type { Environment, Turn } from '../provider.ts';
import { firstExisting, inHome } from '../shared/files.ts';
import { numberAt, parseJson, textAt, valueAt } from '../shared/json.ts';
import { MAX_LINE_BYTES } from '../shared/lines.ts';
import { failedTurn, type Summary } from '../shared/transcript.ts';

const PARTS = 'part join message on message.id = part.message_id where message.session_id = ?';
const NEWEST_FIRST = 'order by message.time_created desc, message.id desc';
const TEXT_OF = `part.data ->> 'type' = 'text' and message.data ->> 'role' =`;

/** Rows are passed over as a transcript's lines are. These views hide the tables, and measure a row without loading it. */
const WITHOUT_HUGE_ROWS = ['part', 'message']
  .map(
    (table) =>
      `create temp view ${table} as select * from main.${table} where octet_length(data) <= ${MAX_LINE_BYTES};`,
  )
  .join('');

/** A tool call that a person refused, with nothing more to say, ends the turn. */
const REFUSED = /^The user (rejected permission to use this specific tool call\.$|dismissed)/;

export function dataFolder(env: Environment): string {
  return join(env.XDG_DATA_HOME || inHome(env, '.local', 'share'), 'opencode');
}

export async function readSession(env: Environment, id: string | null): Promise<Summary> {
  if (id === null) return {};
  const summary = await query(env, (db): Summary => {
    const newest = (what: string): string | undefined => textAt(db.prepare(`select ${what} limit 1`).get(id), 'value');
    const message = newest(`data as value from message where session_id = ? ${NEWEST_FIRST}`);
    if (message === undefined) return {};
    const lastPart = `${NEWEST_FIRST}, part.id desc`;
    return {
      turn: turnOf(
        parseJson(message),
        newest(`part.data ->> '$.state.error' as value from ${PARTS} and part.data ->> 'type' = 'tool' ${lastPart}`),
      ),
      // Each try of a request can add a `step-start`.
      progress: newest(
        `part.id || ' ' || part.time_updated as value from ${PARTS}
         and part.data ->> 'type' in ('text', 'reasoning', 'tool') ${lastPart}`,
      ),
      lastMessage: newest(
        `part.data ->> 'text' as value from ${PARTS} and ${TEXT_OF} 'assistant' and value != '' ${lastPart}`,
      ),
    };
  });
  return summary ?? {};
}

export async function hasHeard(env: Environment, id: string, marker: string): Promise<boolean> {
  const sql = `select 1 from ${PARTS} and ${TEXT_OF} 'user' and instr(part.data ->> 'text', ?) limit 1`;
  return (await query(env, (db) => db.prepare(sql).get(id, marker) !== undefined)) ?? false;
}

interface Reply {
  id: string;
  updatedAt: number;
  data: unknown;
}

/**
 * The model's replies in a session and in those of its subagents, that changed after `since`. Oldest change first.
 * A fork begins with copies under new ids, which are older than their session and are left out.
 */
export async function repliesSince(env: Environment, id: string, since: number): Promise<Reply[]> {
  const sql = `with recursive family (id, began) as (
      select id, time_created from session where id = ?
      union select session.id, time_created from session join family on parent_id = family.id
    )
    select message.id, time_updated, data from family join message on session_id = family.id
    where time_updated > ? and data ->> 'role' = 'assistant' and data ->> '$.time.created' >= began
    order by time_updated, message.id`;
  return ((await query(env, (db) => db.prepare(sql).all(id, since))) ?? []).map((row) => ({
    id: textAt(row, 'id') ?? '',
    updatedAt: numberAt(row, 'time_updated') ?? 0,
    data: parseJson(textAt(row, 'data') ?? ''),
  }));
}

/** The tool calls under way in a session and in those of its subagents. */
export async function runningCalls(env: Environment, id: string, since: number): Promise<Call[]> {
  const sql = `select id, data from part where session_id in (select id from session where ? in (id, parent_id))
    and time_created >= ? and data ->> '$.state.status' = 'running' order by id`;
  return ((await query(env, (db) => db.prepare(sql).all(id, since))) ?? []).map((row) => {
    const part = parseJson(textAt(row, 'data') ?? '');
    return callOf(textAt(row, 'id') ?? '', textAt(part, 'tool') ?? '', valueAt(part, 'state.input'));
  });
}

/** Leaves out the sessions of subagents. */
export async function mainSessions(env: Environment, ids: readonly string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const sql = 'select 1 from session where id = ? and parent_id is null';
  return (await query(env, (db) => ids.filter((id) => db.prepare(sql).get(id)))) ?? [];
}

/** Null when there is no database yet. It is OpenCode's, so it is opened read-only and never held. */
export async function query<Result>(env: Environment, read: (db: Database) => Result): Promise<Result | null> {
  const path = firstExisting([resolve(dataFolder(env), env.OPENCODE_DB || 'opencode.db')]);
  if (path === null) return null;
  const { DatabaseSync } = await import('@photostructure/sqlite');
  const db = new DatabaseSync(path, { readOnly: true, timeout: 200 });
  try {
    db.exec(WITHOUT_HUGE_ROWS);
    return read(db);
  } finally {
    db.close();
  }
}

function turnOf(message: unknown, toolError = ''): Turn {
  const completed = numberAt(message, 'time.completed');
  const at = completed ?? numberAt(message, 'time.created') ?? 0;
  const error = textAt(message, 'error.name');
  const finish = textAt(message, 'finish');
  if (error === 'MessageAbortedError') return { outcome: 'interrupted', at };
  if (error) {
    return failedTurn(at, textAt(message, 'error.data.message') ?? error, numberAt(message, 'error.data.statusCode'));
  }
  if (completed === undefined) return { outcome: 'running', at };
  if (finish === 'tool-calls') return { outcome: REFUSED.test(toolError) ? 'interrupted' : 'running', at };
  // A request that was cancelled between retries is closed with neither a reason nor an error.
  return { outcome: finish === undefined ? 'interrupted' : 'finished', at };
}
