import type { RecordSource } from '../provider.ts';
import { numberAt, textAt } from '../shared/json.ts';
import { tokensAt } from '../shared/usage.ts';
import type { Marks, Usage, UsageBatch } from '../usage.ts';
import { repliesSince } from './database.ts';

/** The mark is the time of the last change that was read. */
export async function* readUsage({ env, conversation }: RecordSource, marks: Marks): AsyncGenerator<UsageBatch> {
  const replies = conversation === null ? [] : await repliesSince(env, conversation, marks.messages?.offset ?? 0);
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
  const offset = replies.at(-1)?.updatedAt;
  if (offset) yield { usage: usage.filter(({ input, output }) => input + output > 0), marks: { messages: { offset } } };
}
