import type { RecordSource } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { transcriptOf } from './records.ts';

/** Where each kind of event has its usage. A subagent's are in its parent's transcript, and a fork keeps their ids. */
const PLACES = new Map([
  ['session.usage_record', 'data.usage'],
  ['session.compaction_complete', 'data.compactionTokensUsed'],
]);

const FORMAT: UsageFormat = {
  signs: [...PLACES.keys()],
  read(row) {
    const usage = valueAt(row, PLACES.get(textAt(row, 'type') ?? '') ?? '');
    if (!usage) return null;
    return {
      id: textAt(row, 'id'),
      at: timeAt(row, 'timestamp'),
      model: textAt(usage, 'model'),
      requests: tokensAt(usage, 'requestCount'),
      input: tokensAt(usage, 'inputTokens'),
      cached: tokensAt(usage, 'cacheReadTokens'),
      cacheWrites: tokensAt(usage, 'cacheWriteTokens'),
      output: tokensAt(usage, 'outputTokens'),
    };
  },
};

export function readUsage({ env, conversation }: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  return usageIn(transcriptOf(env, conversation), marks, FORMAT);
}
