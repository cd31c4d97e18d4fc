import type { RecordSource } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { windowsIn } from './quota.ts';
import { findRollout } from './records.ts';

const FORMAT: UsageFormat = {
  signs: ['"token_usage_record"', '"turn_context"', '"used_percent"'],
  windows: windowsIn,
  read(row, memory) {
    if (textAt(row, 'type') === 'turn_context') memory.model = textAt(row, 'payload.model') ?? '';
    if (textAt(row, 'type') !== 'token_usage_record') return null;
    const usage = valueAt(row, 'payload.usage');
    return {
      id: textAt(row, 'payload.response_id'),
      at: timeAt(row, 'timestamp'),
      model: memory.model,
      input: tokensAt(usage, 'input_tokens'),
      cached: tokensAt(usage, 'cached_input_tokens'),
      output: tokensAt(usage, 'output_tokens'),
    };
  },
};

export function readUsage({ env, conversation }: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  return usageIn(findRollout(env, conversation), marks, FORMAT);
}
