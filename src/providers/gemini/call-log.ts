import { type CallLog, callLogReader, resultText } from '../call-log/log.ts';
import type { FinishedCall } from '../calls.ts';
import type { RecordSource } from '../provider.ts';
import { listAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { transcriptsOf } from './records.ts';

const read = callLogReader(['"toolCalls"'], addRow);

export function readFinishedCalls(source: RecordSource): Promise<FinishedCall[][]> {
  return read(transcriptsOf(source, source.conversation));
}

/** A reply is written again whenever one of its calls moves on. */
export function addRow(log: CallLog, row: unknown): void {
  for (const call of listAt(row, 'toolCalls')) {
    if (!/^(success|error)$/.test(textAt(call, 'status') ?? '')) continue;
    const id = textAt(call, 'id') ?? '';
    const responses = listAt(call, 'result').map((part) => valueAt(part, 'functionResponse.response') ?? part);
    const result = responses.map((each) => textAt(each, 'output') ?? textAt(each, 'error') ?? each);
    log.ask(id, { at: timeAt(row, 'timestamp'), tool: textAt(call, 'name') ?? '', input: valueAt(call, 'args') });
    log.answer(id, timeAt(call, 'timestamp'), resultText(result).replace(/<\/?untrusted_context>/g, ''));
  }
}
