import type { RecordSource } from '../provider.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { transcriptsOf } from './records.ts';

const FORMAT: UsageFormat = {
  signs: ['"tokens"'],
  read(row) {
    const tokens = valueAt(row, 'tokens');
    if (textAt(row, 'type') !== 'gemini' || !tokens) return null;
    return {
      id: textAt(row, 'id'),
      at: timeAt(row, 'timestamp'),
      model: textAt(row, 'model'),
      input: tokensAt(tokens, 'input', 'tool'),
      cached: tokensAt(tokens, 'cached'),
      output: tokensAt(tokens, 'output', 'thoughts'),
    };
  },
};

export async function* readUsage(source: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  for (const path of transcriptsOf(source, source.conversation)) yield* usageIn(path, marks, FORMAT);
}
