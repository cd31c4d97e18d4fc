import type { Call } from '../calls.ts';
import type { RecordSource, Records, Usage } from '../provider.ts';
import { sumAt } from '../shared/usage.ts';
import { hasHeard, mainSessions, readSession, replies, runningCalls } from './database.ts';
import { loggedSessions } from './log.ts';

export async function readRecords(source: RecordSource): Promise<Records> {
  const conversation = (await mainSessions(source.env, (await loggedSessions(source)) ?? [])).at(-1);
  return {
    ...(conversation && { conversation }),
    ...(await readSession(source.env, conversation ?? source.conversation)),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  const id = (await mainSessions(source.env, (await loggedSessions(source)) ?? [])).at(-1) ?? source.conversation;
  return id === null ? [] : runningCalls(source.env, id, source.launchedAt);
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  const logged = await loggedSessions(source);
  if (logged === null && source.conversation === null) return null;
  for (const id of new Set([source.conversation, ...(await mainSessions(source.env, logged ?? []))])) {
    if (id !== null && (await hasHeard(source.env, id, marker))) return true;
  }
  return false;
}

export async function readUsage({ env, conversation }: RecordSource): Promise<Usage[]> {
  return (conversation === null ? [] : await replies(env, conversation)).map((reply) => ({
    at: sumAt(reply, 'time.completed') || sumAt(reply, 'time.created'),
    input: sumAt(reply, 'tokens.input', 'tokens.cache.read', 'tokens.cache.write'),
    cached: sumAt(reply, 'tokens.cache.read'),
    output: sumAt(reply, 'tokens.output', 'tokens.reasoning'),
  }));
}
