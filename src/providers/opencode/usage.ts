import { digestOf } from '../../system/digest.ts';
import type { RecordSource } from '../provider.ts';
import { numberAt, textAt } from '../shared/json.ts';
import { tokensAt } from '../shared/usage.ts';
import type { Marks, Usage, UsageBatch } from '../usage.ts';
import { repliesSince } from './database.ts';

/** Rows may be committed a little out of the order of their times, so each reading goes this far back. */
const OVERLAP_MS = 5000;

/** The mark is the time of the last change that was read. */
export async function* readUsage({ env, conversation }: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  if (conversation === null) return;
  const replies = await repliesSince(env, conversation, (marks.messages?.offset ?? 0) - OVERLAP_MS);
  const usage = replies.map(
    ({ id, data }): Usage => ({
      id,
      at: numberAt(data, 'time.completed') ?? numberAt(data, 'time.created') ?? 0,
      model: textAt(data, 'modelID'),
      input: tokensAt(data, 'tokens.input', 'tokens.cache.read', 'tokens.cache.write'),
      cached: tokensAt(data, 'tokens.cache.read'),
      cacheWrites: tokensAt(data, 'tokens.cache.write'),
      output: tokensAt(data, 'tokens.output', 'tokens.reasoning'),
    }),
  );
  const last = replies.at(-1);
  if (!last) return;
  const offset = Math.min(last.updatedAt, Date.now());
  const stamp = digestOf(usage.filter((_, index) => (replies[index]?.updatedAt ?? 0) > offset - OVERLAP_MS));
  if (offset === marks.messages?.offset && stamp === marks.messages.stamp) return;
  // A reply has no figures until its tool calls have ended.
  yield { usage: usage.filter(({ input, output }) => input + output > 0), marks: { messages: { offset, stamp } } };
}
