import type { RecordSource } from '../provider.ts';
import { numberAt, textAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { transcriptOf } from './records.ts';

/** Grok records usage once for a whole turn, at its end. */
const FORMAT: UsageFormat = {
  signs: ['"turn_completed"'],
  read(row) {
    const usage = valueAt(row, 'params.update.usage');
    if (textAt(row, 'params.update.sessionUpdate') !== 'turn_completed' || !usage) return null;
    return {
      id: textAt(row, 'params.update.prompt_id'),
      at: numberAt(row, 'params._meta.agentTimestampMs') ?? 0,
      model: undefined,
      input: tokensAt(usage, 'inputTokens'),
      cached: tokensAt(usage, 'cachedReadTokens'),
      output: tokensAt(usage, 'outputTokens'),
    };
  },
};

export function readUsage(source: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  return usageIn(transcriptOf(source, source.conversation), marks, FORMAT);
}
