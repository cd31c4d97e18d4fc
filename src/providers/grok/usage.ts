import type { RecordSource, Usage } from '../provider.ts';
import { textAt, valueAt } from '../shared/json.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { transcriptOf } from './records.ts';

/** Grok records usage once for a whole turn, at its end. */
export async function readUsage(source: RecordSource): Promise<Usage[]> {
  return usageIn(await transcriptOf(source, source.conversation), (row) => {
    const usage = valueAt(row, 'params.update.usage');
    if (textAt(row, 'params.update.sessionUpdate') !== 'turn_completed' || !usage) return null;
    return {
      id: textAt(row, 'params.update.prompt_id'),
      at: sumAt(row, 'params._meta.agentTimestampMs'),
      input: sumAt(usage, 'inputTokens'),
      cached: sumAt(usage, 'cachedReadTokens'),
      output: sumAt(usage, 'outputTokens'),
    };
  });
}
