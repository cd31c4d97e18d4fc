import { type CallLog, callLogReader, resultText } from '../call-log/log.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { transcriptOf } from './records.ts';

const read = callLogReader(['"tool.execution_'], addRow);

export function readFinishedCalls({ env, conversation }: RecordSource): Promise<FinishedCall[][]> {
  return read([transcriptOf(env, conversation)]);
}

export function addRow(log: CallLog, row: unknown): void {
  const [at, type, data] = [timeAt(row, 'timestamp'), textAt(row, 'type'), valueAt(row, 'data')];
  const id = textAt(data, 'toolCallId') ?? '';
  if (type === 'tool.execution_start') {
    const by = textAt(row, 'agentId') ?? textAt(data, 'parentToolCallId');
    log.ask(id, { at, tool: textAt(data, 'toolName') ?? '', input: valueAt(data, 'arguments'), by });
  } else if (type === 'tool.execution_complete')
    log.answer(id, at, resultText(valueAt(data, 'result.content') ?? valueAt(data, 'error.message')));
}
