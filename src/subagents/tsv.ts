import type { Subagent, SubagentStatus } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import { readUserFile } from '../system/files.ts';
import { checkSubagentName, STATUSES } from './input.ts';
import type { NewRow } from './rows.ts';

const COLUMNS =
  'name gen status agent_id session_id class task_ref spawn_epoch deadline_epoch extensions transcript_path'.split(' ');
/** The year 5138. A larger number is not in seconds. */
const MAX_NUMBER = 1e11;

/** A row as a line of engsys's `agents.tsv`. */
export function tsvLine(row: Subagent): string {
  const seconds = (ms: number): number => Math.floor(ms / 1000);
  return [
    ...[row.name, row.gen, row.status, row.agentId, row.sessionId, row.class, row.task],
    ...[seconds(row.spawnedAt), seconds(row.deadlineAt), row.extensions, row.transcript],
  ]
    .map((field) => field ?? '-')
    .join('\t');
}

/** Reads an `agents.tsv`. One bad line refuses the file: a row left out would be a subagent that nobody watches. */
export function readTsv(path: string): NewRow[] {
  const rows = new Map<string, NewRow>();
  for (const [index, line] of readUserFile(path, 'registry').split('\n').entries()) {
    const fields = line.split('\t').map((field) => field.trim());
    if (line.trim() === '' || fields.join() === COLUMNS.join()) continue;
    try {
      const row = readRow(fields);
      rows.set(`${row.name}\t${row.gen}`, row);
    } catch (error) {
      if (!(error instanceof DroverError)) throw error;
      const message = `cannot import ${path}, line ${index + 1}: ${error.message}`;
      throw new DroverError('usage', message, 'Mend that line, or move the file away. Nothing was imported.');
    }
  }
  return [...rows.values()];
}

function readRow(fields: string[]): NewRow {
  if (fields.length < COLUMNS.length || fields.slice(COLUMNS.length).some(Boolean)) {
    throw new DroverError('usage', `expected ${COLUMNS.length} tab-separated fields, and found ${fields.length}.`);
  }
  const raw = (column: string): string => fields[COLUMNS.indexOf(column)] ?? '';
  const wrong = (column: string, expected: string): DroverError =>
    new DroverError('usage', `${column} is ${JSON.stringify(raw(column))}, not ${expected}.`);
  const text = (column: string): string | null => {
    if (/\p{Cc}/u.test(raw(column))) throw wrong(column, 'plain text');
    return raw(column) === '-' ? null : raw(column) || null;
  };
  const count = (column: string, least = 0): number => {
    const value = /^\d+$/.test(raw(column)) ? Number(raw(column)) : -1;
    if (value < least || value > MAX_NUMBER) throw wrong(column, 'a whole number in range');
    return value;
  };
  const status = raw('status') as SubagentStatus;
  if (!STATUSES.includes(status)) throw wrong('status', `one of ${STATUSES.join(', ')}`);
  return {
    name: checkSubagentName(raw('name')),
    gen: count('gen', 1),
    status,
    agentId: text('agent_id'),
    sessionId: text('session_id'),
    class: text('class') ?? 'default',
    task: text('task_ref') ?? '-',
    spawnedAt: count('spawn_epoch') * 1000,
    deadlineAt: count('deadline_epoch') * 1000,
    extensions: count('extensions'),
    transcript: text('transcript_path'),
  };
}
