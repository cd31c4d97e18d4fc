import type { RecordSource } from '../provider.ts';
import { UUID } from '../shared/command-line.ts';
import { listAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { tokensAt, type UsageFormat, usageIn } from '../shared/usage.ts';
import type { Marks, UsageBatch } from '../usage.ts';
import { windowsIn } from './quota.ts';
import { findRollout } from './records.ts';

/** In a rollout's memory, this comes before the id of each subagent that it has started. */
const CHILD = 'child ';

/** A fork or a subagent may begin with a copy of its parent's history, but that has none of these records. */
const FORMAT: UsageFormat = {
  signs: ['"token_usage_record"', '"turn_context"', '"SubAgentActivity"', '"CollabAgentToolCall"', '"used_percent"'],
  windows: windowsIn,
  read(row, memory) {
    if (textAt(row, 'type') === 'turn_context') memory.model = textAt(row, 'payload.model') ?? '';
    // Which of the two names a subagent depends on the model.
    for (const child of [
      valueAt(row, 'payload.item.agent_thread_id'),
      ...listAt(row, 'payload.item.receiver_thread_ids'),
    ])
      if (typeof child === 'string' && UUID.test(child)) memory[CHILD + child] = '';
    if (textAt(row, 'type') !== 'token_usage_record') return null;
    const usage = valueAt(row, 'payload.usage');
    return {
      id: textAt(row, 'payload.response_id'),
      at: timeAt(row, 'timestamp'),
      model: textAt(row, 'payload.model') ?? memory.model,
      input: tokensAt(usage, 'input_tokens'),
      cached: tokensAt(usage, 'cached_input_tokens'),
      cacheWrites: tokensAt(usage, 'cache_write_input_tokens'),
      output: tokensAt(usage, 'output_tokens'),
    };
  },
};

export async function* readUsage({ env, conversation }: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  const known = Object.keys(marks);
  const threads = new Set([conversation]);
  for (const id of threads) {
    const path = known.find((each) => each.endsWith(`-${id}.jsonl`)) ?? (await findRollout(env, id));
    if (path === null) continue;
    let mark = marks[path];
    for await (const batch of usageIn(path, marks, FORMAT)) {
      mark = batch.marks[path];
      yield batch;
    }
    for (const key of Object.keys(mark?.memory ?? {})) if (key.startsWith(CHILD)) threads.add(key.slice(CHILD.length));
  }
}
