import type { RecordSource, Usage } from '../provider.ts';
import { sumAt } from '../shared/usage.ts';
import { replies } from './database.ts';

export async function readUsage({ env, conversation }: RecordSource): Promise<Usage[]> {
  return (conversation === null ? [] : await replies(env, conversation)).map((reply) => ({
    at: sumAt(reply, 'time.completed') || sumAt(reply, 'time.created'),
    input: sumAt(reply, 'tokens.input', 'tokens.cache.read', 'tokens.cache.write'),
    cached: sumAt(reply, 'tokens.cache.read'),
    output: sumAt(reply, 'tokens.output', 'tokens.reasoning'),
  }));
}
