import type { RecordSource } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { transcriptOf } from './records.ts';

const FORMAT: UsageFormat = {
  signs: ['"session.usage_record"'],
  read(row) {
    if (textAt(row, 'type') !== 'session.usage_record') return null;
    const usage = valueAt(row, 'data.usage');
    return {
      id: textAt(row, 'id'),
      at: timeAt(row, 'timestamp'),
      model: textAt(usage, 'model'),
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
