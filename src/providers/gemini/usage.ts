import type { RecordSource, Usage } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { transcriptsOf } from './records.ts';

export async function readUsage(source: RecordSource): Promise<Usage[]> {
  const paths = await transcriptsOf(source, source.conversation);
  return (await Promise.all(paths.map(usageOf))).flat();
}

function usageOf(path: string): Promise<Usage[]> {
  return usageIn(path, (row) => {
    const tokens = valueAt(row, 'tokens');
    if (textAt(row, 'type') !== 'gemini' || !tokens) return null;
    return {
      id: textAt(row, 'id'),
      at: timeAt(row, 'timestamp'),
      input: sumAt(tokens, 'input', 'tool'),
      cached: sumAt(tokens, 'cached'),
      output: sumAt(tokens, 'output', 'thoughts'),
    };
  });
}
