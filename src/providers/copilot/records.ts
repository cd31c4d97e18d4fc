import { basename, dirname, join } from 'node:path';
import { type Call, callOf } from '../calls.ts';
import type { Environment, RecordSource, Records } from '../provider.ts';
import type { SavedState } from '../shared/command-line.ts';
import { firstExisting, inHome, lastWritten } from '../shared/files.ts';
import { listAt, numberAt, parseJson, textAt, timeAt, valueAt } from '../shared/json.ts';
import { openFiles, ROUTINE_AGE_MS } from '../shared/open-files.ts';
import { type Entry, failedTurn, hasLine, Transcripts, userEntry } from '../shared/transcript.ts';

const transcripts = new Transcripts(describe);

/** Copilot holds one of these open in the folder of each session that it has loaded. */
const HOLD = /\/session-state\/[^/]+\/inuse\.\d+\.hold$/;

export async function readRecords(source: RecordSource): Promise<Records> {
  const open = await openTranscript(source, ROUTINE_AGE_MS);
  return {
    ...(open && { conversation: basename(dirname(open)) }),
    ...(await transcripts.summary(open ?? transcriptOf(source.env, source.conversation))),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  const path = (await openTranscript(source, ROUTINE_AGE_MS)) ?? transcriptOf(source.env, source.conversation);
  return transcripts.openCalls([path], source.launchedAt);
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  const paths = [await openTranscript(source, 0), transcriptOf(source.env, source.conversation)];
  return paths.some(Boolean) ? transcripts.hasHeard(paths, marker) : null;
}

export async function savedStateOf(env: Environment, id: string): Promise<SavedState> {
  const folder = firstExisting([sessionFolder(env, id)]);
  return transcripts.savedState(folder && transcriptOf(env, id));
}

/** Whether the session has ever left the mode in which it asks, as it does under `--allow-all`. */
export function hasChangedMode(env: Environment, id: string | null): Promise<boolean> {
  const type = 'session.permissions_changed';
  return hasLine(transcriptOf(env, id), type, (line) => textAt(parseJson(line), 'type') === type);
}

export function copilotHome(env: Environment): string {
  return env.COPILOT_HOME || inHome(env, '.copilot');
}

export function sessionFolder(env: Environment, id: string): string {
  return join(copilotHome(env), 'session-state', id);
}

export function transcriptOf(env: Environment, id: string | null): string | null {
  return id && join(sessionFolder(env, id), 'events.jsonl');
}

/** After `/new` the earlier session stays loaded, so the one in use is the one written last. */
async function openTranscript(source: RecordSource, maxAgeMs: number): Promise<string | null> {
  const holds = await openFiles(source.pids, HOLD, maxAgeMs);
  return lastWritten(holds.map((hold) => join(dirname(hold), 'events.jsonl')));
}

/** `assistant.turn_end` follows every request, failed ones too, so it is a reply with no tool call that ends a turn. */
function describe(row: unknown): Entry {
  const at = timeAt(row, 'timestamp');
  const type = textAt(row, 'type');
  const data = valueAt(row, 'data');
  const id = textAt(data, 'toolCallId') ?? '';
  if (type === 'tool.execution_start')
    return { calls: [callOf(id, textAt(data, 'toolName') ?? '', valueAt(data, 'arguments'))] };
  if (type === 'tool.execution_complete') return { progress: true, settled: [id] };
  const fromSubagent = textAt(row, 'agentId') ?? textAt(data, 'parentToolCallId');
  if (fromSubagent) return { progress: type === 'assistant.message' };
  switch (type) {
    case 'user.message':
      return userEntry(at, textAt(data, 'content') ?? '');
    case 'assistant.turn_start':
      return { turn: { outcome: 'running', at } };
    case 'assistant.message': {
      const outcome = listAt(data, 'toolRequests').length > 0 ? 'running' : 'finished';
      return { turn: { outcome, at }, progress: true, said: textAt(data, 'content') };
    }
    case 'abort':
      return { turn: { outcome: 'interrupted', at } };
    case 'session.error':
      return { turn: failedTurn(at, textAt(data, 'message') ?? '', numberAt(data, 'statusCode')) };
    default:
      return {};
  }
}
