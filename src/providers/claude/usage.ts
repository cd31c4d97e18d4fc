import { join } from 'node:path';
import type { RecordSource } from '../provider.ts';
import { fileAt, namesIn } from '../shared/files.ts';
import { numberAt, objectAt, parseJson, textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, Total, Usage, UsageBatch } from '../usage.ts';
import { newWindows } from './quota.ts';
import { findTranscript, subagentFolder } from './records.ts';

const MAX_MODELS = 20;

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
  const totals: Total[] = [];
  yield* usageIn(main, marks, {
    signs: [...FORMAT.signs, '"cost-state"'],
    read(row, memory) {
      if (textAt(row, 'type') === 'cost-state') totals.push(totalOf(row, memory));
      const found = FORMAT.read(row, memory);
      if (found) memory.repliedAt = String(timeAt(row, 'timestamp'));
      return found;
    },
  });
  for (const path of transcriptsBelow(subagentFolder(main))) yield* usageIn(path, marks, FORMAT);
  if (totals.length > 0) yield { usage: [], totals, marks: {} };
}

/** A workflow's agents are in folders of their own. */
function transcriptsBelow(folder: string): string[] {
  if (!fileAt(folder)?.isDirectory()) return [];
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    return name.endsWith('.jsonl') ? path : name.endsWith('.json') ? [] : transcriptsBelow(path);
  });
}

/**
 * Claude Code writes its own total when it leaves a conversation, unless it is killed. A resumed one goes on from the
 * total before, so that is taken off.
 */
function totalOf(row: unknown, memory: Record<string, string>): Total {
  const before = parseJson(memory.total ?? '');
  const began = numberAt(row, 'startTime') ?? 0;
  const [from, repliedAt] = [Math.max(began, numberAt(before, 'to') ?? 0), Number(memory.repliedAt) || 0];
  const to = Math.max(began + (numberAt(row, 'totalDuration') ?? 0), repliedAt, from);
  const sums = Object.entries(objectAt(row, 'modelUsage')).slice(0, MAX_MODELS);
  const byModel = sums.map(([model, sum]): Usage => {
    const added = (...paths: string[]): number =>
      Math.max(0, tokensAt(sum, ...paths) - tokensAt(objectAt(before, 'sums')[model], ...paths));
    return {
      id: `${textAt(row, 'sessionId')} ${to} ${model}`,
      // The conversation may be left for the next task, which has no part in this.
      at: Math.max(repliedAt, from),
      model: model.replace(/\[\w+\]$/, ''),
      input: added('inputTokens', 'cacheReadInputTokens', 'cacheCreationInputTokens'),
      cached: added('cacheReadInputTokens'),
      cacheWrites: added('cacheCreationInputTokens'),
      output: added('outputTokens'),
    };
  });
  memory.total = JSON.stringify({ to, sums: Object.fromEntries(sums) });
  return { from, to, byModel };
}
