import { dirname, join } from 'node:path';
import { type CallLog, callLogReader, resultText } from '../call-log/log.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { listAt, numberAt, textAt, valueAt } from '../shared/json.ts';
import { openFiles, ROUTINE_AGE_MS } from '../shared/open-files.ts';
import { transcriptOf } from './records.ts';

const read = callLogReader(['"toolCallId"'], addRow);

export async function readFinishedCalls(source: RecordSource): Promise<FinishedCall[][]> {
  // Each subagent has a session of its own.
  const open = await openFiles(source.pids, /\/sessions\/.*\/events\.jsonl$/, ROUTINE_AGE_MS);
  return read([transcriptOf(source, source.conversation), ...open.map((path) => join(dirname(path), 'updates.jsonl'))]);
}

function addRow(log: CallLog, row: unknown): void {
  const at = numberAt(row, 'params._meta.agentTimestampMs') ?? (numberAt(row, 'timestamp') ?? 0) * 1000;
  const update = valueAt(row, 'params.update');
  const id = textAt(update, 'toolCallId') ?? '';
  if (textAt(update, 'sessionUpdate') === 'tool_call')
    log.ask(id, { at, tool: textAt(update, 'title') ?? '', input: valueAt(update, 'rawInput') });
  else if (/^(completed|failed)$/.test(textAt(update, 'status') ?? '')) {
    const shown = listAt(update, 'content').map((part) => valueAt(part, 'content') ?? part);
    const result =
      textAt(update, 'rawOutput.output_for_prompt') ?? (shown.length > 0 ? shown : valueAt(update, 'rawOutput'));
    log.answer(id, at, resultText(result));
  }
}
