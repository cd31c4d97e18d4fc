import { numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { Ledger } from '../shared/ledger.ts';
import { failedTurn } from '../shared/transcript.ts';
import type { SubagentRecord, SubagentSource, SubagentSupport } from '../subagents.ts';
import { transcriptOf } from './records.ts';

export const subagents: SubagentSupport = {
  list,
  tools: { message: 'write_agent', stop: null },
};

type Found = Omit<SubagentRecord, 'conversation' | 'transcript'>;

/** A subagent has no transcript of its own: its rows are among its parent's, marked with its id. */
const sessions = new Ledger(['"agentId"'], () => new Map<string, Found>(), add);

async function list({ env, conversations }: SubagentSource): Promise<SubagentRecord[]> {
  const records: SubagentRecord[] = [];
  for (const conversation of conversations) {
    const transcript = transcriptOf(env, conversation);
    for (const found of (await sessions.read(transcript)).values())
      records.push({ ...found, conversation, transcript });
  }
  return records;
}

function add(found: Map<string, Found>, row: unknown): void {
  const id = textAt(row, 'agentId') ?? '';
  const at = timeAt(row, 'timestamp');
  const type = textAt(row, 'type');
  const data = valueAt(row, 'data');
  const running = { progressAt: at, turn: { outcome: 'running', at } } as const;
  const known = found.get(id);
  if (!known) {
    if (type !== 'subagent.started' || textAt(data, 'executionMode') !== 'background') return;
    const description = textAt(data, 'agentDescription') ?? textAt(data, 'agentDisplayName') ?? '';
    found.set(id, { id, description, prompt: null, startedAt: at, lastMessage: null, ...running });
    return;
  }
  const change = (changes: Partial<Found>): unknown => Object.assign(known, changes);
  const ended = known.turn.outcome !== 'running';
  switch (type) {
    case 'user.message':
      change({ ...running, prompt: known.prompt ?? textAt(data, 'content') ?? null, ...(ended && { startedAt: at }) });
      break;
    case 'assistant.message':
      change({ progressAt: at, lastMessage: textAt(data, 'content') || known.lastMessage });
      break;
    case 'tool.execution_complete':
      change({ progressAt: at });
      break;
    case 'session.error':
      change({ turn: failedTurn(at, textAt(data, 'message') ?? '', numberAt(data, 'statusCode')) });
      break;
    case 'subagent.failed':
      if (!ended) change({ turn: failedTurn(at, textAt(data, 'error') ?? '') });
      break;
    case 'subagent.completed':
      if (!ended) change({ turn: { outcome: valueAt(data, 'cancelled') === true ? 'interrupted' : 'finished', at } });
      break;
  }
}
