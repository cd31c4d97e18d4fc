import { type CallLog, callLogReader, resultText } from '../call-log/log.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { fileAt, transcriptsIn } from '../shared/files.ts';
import { listAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { findTranscript, subagentFolder } from './records.ts';

/** A subagent that has written nothing for this long has ended, or has yet to write its next result. */
const ACTIVE_MS = 10 * 60_000;

const read = callLogReader(['"tool_use'], addRow);

export async function readFinishedCalls(source: RecordSource): Promise<FinishedCall[][]> {
  const own = findTranscript(source, source.conversation);
  if (own === null) return [];
  const isActive = (path: string): boolean => Date.now() - (fileAt(path)?.mtimeMs ?? 0) < ACTIVE_MS;
  return read([own, ...transcriptsIn(subagentFolder(own)).filter(isActive)]);
}

export function addRow(log: CallLog, row: unknown): void {
  const at = timeAt(row, 'timestamp');
  // An `api-request-blob` row has no time. It is a copy of a message, and can come before or after the real one.
  if (at === 0) return;
  for (const part of listAt(row, 'message.content')) {
    const type = textAt(part, 'type');
    if (type === 'tool_use')
      log.ask(textAt(part, 'id') ?? '', { at, tool: textAt(part, 'name') ?? '', input: valueAt(part, 'input') });
    if (type === 'tool_result') log.answer(textAt(part, 'tool_use_id') ?? '', at, resultText(valueAt(part, 'content')));
  }
}
