import type { RecordSource, Usage } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { transcriptOf } from './records.ts';

export function readUsage({ env, conversation }: RecordSource): Promise<Usage[]> {
  return usageIn(transcriptOf(env, conversation), (row) => {
    const usage = valueAt(row, 'data.usage');
    if (textAt(row, 'type') !== 'session.usage_record') return null;
    return {
      id: textAt(row, 'id'),
      at: timeAt(row, 'timestamp'),
      input: sumAt(usage, 'inputTokens'),
      cached: sumAt(usage, 'cacheReadTokens'),
      output: sumAt(usage, 'outputTokens'),
    };
  });
}
