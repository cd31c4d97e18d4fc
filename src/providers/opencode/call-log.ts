import { recent } from '../../system/recent.ts';
import { CallLog } from '../call-log/log.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { numberAt, parseJson, textAt, valueAt } from '../shared/json.ts';
import { query } from './database.ts';

/** The newest finished calls of a session and its subagents. A row of the very time that was last read comes again. */
const FINISHED = `select id, session_id, time_updated, data from part
  where session_id in (select id from session where ? in (id, parent_id)) and time_updated >= ?
  and data ->> '$.state.status' in ('completed', 'error') order by time_updated desc, id desc limit 200`;

const readings = recent<{ log: CallLog; upTo: number }>();

export async function readFinishedCalls({ env, conversation }: RecordSource): Promise<FinishedCall[][]> {
  if (conversation === null) return [];
  const reading = readings.get(conversation) ?? { log: new CallLog(), upTo: 0 };
  readings.set(conversation, reading);
  const rows = await query(env, (db) => db.prepare(FINISHED).all(conversation, reading.upTo));
  for (const row of rows?.reverse() ?? []) {
    const [id, part] = [textAt(row, 'id') ?? '', parseJson(textAt(row, 'data') ?? '')];
    const [at = 0, end = 0] = ['start', 'end'].map((key) => numberAt(part, `state.time.${key}`));
    const by = textAt(row, 'session_id');
    reading.log.ask(id, { at, tool: textAt(part, 'tool') ?? '', input: valueAt(part, 'state.input'), by });
    reading.log.answer(id, end, textAt(part, 'state.output') ?? textAt(part, 'state.error') ?? '');
    reading.upTo = numberAt(row, 'time_updated') ?? 0;
  }
  return reading.log.lists;
}
