import type { RecordSource, Usage } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { findRollout } from './records.ts';

export async function readUsage({ env, conversation }: RecordSource): Promise<Usage[]> {
  return usageIn(await findRollout(env, conversation), (row) => {
    const usage = valueAt(row, 'payload.usage');
    if (textAt(row, 'type') !== 'token_usage_record') return null;
    return {
      id: textAt(row, 'payload.response_id'),
      at: timeAt(row, 'timestamp'),
      input: sumAt(usage, 'input_tokens'),
      cached: sumAt(usage, 'cached_input_tokens'),
      output: sumAt(usage, 'output_tokens'),
    };
  });
}
