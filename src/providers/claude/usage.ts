import type { RecordSource } from '../provider.ts';
import { transcriptsIn } from '../shared/files.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { newWindows } from './quota.ts';
import { findTranscript, subagentFolder } from './records.ts';

/** Each block of a reply repeats its usage, and a fork repeats the reply, all under the message's id. */
const FORMAT: UsageFormat = {
  signs: ['"usage"'],
  read(row) {
    const [usage, model] = [valueAt(row, 'message.usage'), textAt(row, 'message.model')];
    if (textAt(row, 'type') !== 'assistant' || !usage || model === '<synthetic>') return null;
    return {
      id: textAt(row, 'message.id'),
      at: timeAt(row, 'timestamp'),
      model,
      input: tokensAt(usage, 'input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'),
      cached: tokensAt(usage, 'cache_read_input_tokens'),
      cacheWrites: tokensAt(usage, 'cache_creation_input_tokens'),
      longWrites: tokensAt(usage, 'cache_creation.ephemeral_1h_input_tokens'),
      output: tokensAt(usage, 'output_tokens'),
    };
  },
};

export async function* readUsage(source: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  yield* newWindows(source, marks);
  const main = findTranscript(source, source.conversation);
  if (main === null) return;
  for (const path of [main, ...transcriptsIn(subagentFolder(main))]) yield* usageIn(path, marks, FORMAT);
}
