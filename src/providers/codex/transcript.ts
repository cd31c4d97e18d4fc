import type { Turn } from '../provider.ts';
import { contentAt, numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { cappedTurn, type Entry, failedTurn, Transcripts, userEntry } from '../shared/transcript.ts';
import { callsIn } from './calls.ts';

export const transcripts = new Transcripts(describe);

function describe(row: unknown): Entry {
  const at = timeAt(row, 'timestamp');
  const payload = valueAt(row, 'payload');
  if (textAt(row, 'type') === 'response_item')
    return { progress: textAt(payload, 'role') !== 'developer', ...describeCall(payload) };
  switch (textAt(payload, 'type')) {
    case 'task_started':
      return { turn: { outcome: 'running', at } };
    case 'turn_aborted':
      return { turn: { outcome: 'interrupted', at } };
    case 'task_complete':
      return ending(at, textAt(payload, 'error.message'));
    case 'item_completed':
      return describeItem(at, valueAt(payload, 'item'));
    default:
      return {};
  }
}

function describeCall(item: unknown): Entry {
  const [id, type] = [textAt(item, 'call_id'), textAt(item, 'type')];
  if (id === undefined) return {};
  if (!type?.endsWith('_output')) return { calls: callsIn(item) };
  // A slow script hands the turn back to the model, and can still ask.
  return contentAt(item, 'output').startsWith('Script running') ? {} : { settled: [id] };
}

function describeItem(at: number, item: unknown): Entry {
  const type = textAt(item, 'type');
  if (type === 'UserMessage') return userEntry(at, contentAt(item, 'content'));
  return type === 'AgentMessage' ? { said: contentAt(item, 'content') } : {};
}

function ending(at: number, error: string | undefined): Entry {
  if (error === undefined) return { turn: { outcome: 'finished', at } };
  const turn = failedTurn(at, error);
  return turn.outcome === 'capped' ? { turn, explain: (earlier) => withReset(at, error, earlier) } : { turn };
}

/** The limits are recorded just before the turn ends. The cap lasts until every full window has reset. */
function withReset(at: number, message: string, row: unknown): Turn | undefined {
  const resets = ['primary', 'secondary']
    .map((name) => valueAt(row, `payload.rate_limits.${name}`))
    .filter((window) => (numberAt(window, 'used_percent') ?? 0) >= 100)
    .flatMap((window) => numberAt(window, 'resets_at') ?? []);
  return resets.length > 0 ? cappedTurn(at, message, Math.max(...resets)) : undefined;
}
