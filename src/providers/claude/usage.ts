import { join } from 'node:path';
import type { RecordSource, Usage } from '../provider.ts';
import { listFolder } from '../shared/files.ts';
import { textAt, timeAt, valueAt } from '../shared/json.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { findTranscript } from './records.ts';

/** Subagents have transcripts of their own, in a folder named for the conversation. */
export async function readUsage(source: RecordSource): Promise<Usage[]> {
  const main = await findTranscript(source, source.conversation);
  if (main === null) return [];
  const folder = join(main.replace(/\.jsonl$/, ''), 'subagents');
  const others = (await listFolder(folder)).filter((name) => name.endsWith('.jsonl')).map((name) => join(folder, name));
  const usage: Usage[][] = [];
  for (const path of [main, ...others]) usage.push(await usageOf(path));
  return usage.flat();
}

function usageOf(path: string): Promise<Usage[]> {
  return usageIn(path, (row) => {
    const usage = valueAt(row, 'message.usage');
    if (textAt(row, 'type') !== 'assistant' || !usage) return null;
    return {
      id: textAt(row, 'message.id'),
      at: timeAt(row, 'timestamp'),
      input: sumAt(usage, 'input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'),
      cached: sumAt(usage, 'cache_read_input_tokens'),
      output: sumAt(usage, 'output_tokens'),
    };
  });
}
