import { basename, dirname, join } from 'node:path';
import type { RecordSource } from '../provider.ts';
import { transcriptsIn } from '../shared/files.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { transcriptsOf } from './records.ts';

/** A reply is written again with each change to its tool calls, under the same id. */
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
  const main = transcriptsOf(source, source.conversation);
  const paths = new Set(main);
  for (const path of paths) {
    yield* usageIn(path, marks, FORMAT);
    // Subagents have transcripts of their own, in a folder that has their parent's id.
    const id = main.includes(path) ? source.conversation : basename(path, '.jsonl');
    for (const child of transcriptsIn(join(dirname(main[0] ?? path), id ?? ''))) paths.add(child);
  }
}
