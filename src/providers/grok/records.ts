import { basename, dirname, join } from 'node:path';
import { innerPid } from '../../system/process-table.ts';
import { type Call, callOf } from '../calls.ts';
import type { Environment, RecordSource, Records } from '../provider.ts';
import { isSinceLaunch, type SavedState } from '../shared/command-line.ts';
import { findInFolders, firstExisting, inHome, lastWritten, physicalPath, readJson } from '../shared/files.ts';
import { numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { openFiles, ROUTINE_AGE_MS } from '../shared/open-files.ts';
import { cappedTurn, type Entry, failedTurn, Transcripts, userEntry } from '../shared/transcript.ts';

const transcripts = new Transcripts(describe);

const EVENTS = /\/sessions\/[^/]+\/[^/]+\/events\.jsonl$/;

type Place = Pick<RecordSource, 'cwd' | 'env'>;

export async function readRecords(source: RecordSource): Promise<Records> {
  const conversation = await openSession(source, ROUTINE_AGE_MS);
  return {
    ...(conversation && { conversation }),
    ...(await transcripts.summary(transcriptOf(source, conversation ?? source.conversation))),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  const own = transcriptOf(source, (await openSession(source, ROUTINE_AGE_MS)) ?? source.conversation);
  // Each subagent has a session of its own.
  const others = (await openFiles(source.pids, EVENTS, ROUTINE_AGE_MS)).map((path) =>
    join(dirname(path), 'updates.jsonl'),
  );
  return transcripts.openCalls([own, ...others], source.launchedAt);
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  const ids = [await openSession(source, 0), source.conversation];
  for (const id of new Set(ids)) {
    if (await transcripts.hasHeard([transcriptOf(source, id)], marker)) return true;
  }
  return ids.some(Boolean) ? false : null;
}

export async function savedStateOf(place: Place, id: string): Promise<SavedState> {
  return transcripts.savedState(transcriptOf(place, id));
}

export function grokHome(env: Environment): string {
  return env.GROK_HOME || inHome(env, '.grok');
}

export function sessionsOf(env: Environment, cwd: string): string {
  return join(grokHome(env), 'sessions', encodeURIComponent(cwd));
}

/** Null until the session has a folder. The transcript in it comes with the first prompt. */
export function transcriptOf({ cwd, env }: Place, id: string | null): string | null {
  if (id === null) return null;
  const sessions = join(grokHome(env), 'sessions');
  const usual = join(sessionsOf(env, physicalPath(cwd)), id);
  const folder = firstExisting([usual]) ?? findInFolders(sessions, id);
  return folder && join(folder, 'updates.jsonl');
}

/** Grok lists which process has which session open, and follows `/new` there. */
async function openSession({ env, pids, launchedAt }: RecordSource, maxAgeMs: number): Promise<string | null> {
  // Every sandbox has the same pids, so there the list says nothing. The session's events are held open.
  if (pids.some((pid) => innerPid(pid) !== pid)) {
    const open = await openFiles(pids, EVENTS, maxAgeMs);
    const newest = lastWritten(open.filter((path) => !isSubagent(dirname(path))));
    return newest && basename(dirname(newest));
  }
  const listed = readJson(join(grokHome(env), 'active_sessions.json'));
  const recent = (Array.isArray(listed) ? listed : []).filter((row) =>
    isSinceLaunch(timeAt(row, 'opened_at'), launchedAt),
  );
  const [outermost] = pids.flatMap((pid) => recent.findLast((row) => numberAt(row, 'pid') === pid) ?? []);
  return textAt(outermost, 'session_id') ?? null;
}

function isSubagent(folder: string): boolean {
  return textAt(readJson(join(folder, 'summary.json')), 'session_kind')?.startsWith('subagent') ?? false;
}

function describe(row: unknown): Entry {
  const at = numberAt(row, 'params._meta.agentTimestampMs') ?? (numberAt(row, 'timestamp') ?? 0) * 1000;
  const update = valueAt(row, 'params.update');
  const id = textAt(update, 'toolCallId') ?? '';
  switch (textAt(update, 'sessionUpdate')) {
    case 'user_message_chunk':
      return userEntry(at, textAt(update, 'content.text') ?? '');
    case 'agent_message_chunk':
      return { turn: { outcome: 'running', at }, progress: true, said: textAt(update, 'content.text') };
    case 'agent_thought_chunk':
      return { progress: true };
    case 'tool_call':
      return { progress: true, calls: [callOf(id, textAt(update, 'title') ?? '', valueAt(update, 'rawInput'))] };
    case 'tool_call_update':
      return { progress: true, settled: /^(completed|failed)$/.test(textAt(update, 'status') ?? '') ? [id] : [] };
    case 'turn_completed':
      return ending(at, update);
    default:
      return {};
  }
}

function ending(at: number, update: unknown): Entry {
  switch (textAt(update, 'stop_reason')) {
    case 'end_turn':
      return { turn: { outcome: 'finished', at } };
    case 'cancelled':
    case 'interrupted':
      return { turn: { outcome: 'interrupted', at } };
    case 'rate_limit':
      return {
        turn: failedTurn(at, 'Rate limited', 429),
        explain: (earlier) => {
          const reason = textAt(earlier, 'params.update.reason');
          return reason === undefined ? undefined : failedTurn(at, reason, 429);
        },
      };
    default: {
      const message = textAt(update, 'agent_result') ?? `Turn ended: ${textAt(update, 'stop_reason')}`;
      // The weekly limit comes as status 402, which elsewhere means that credit has run out.
      return { turn: /usage balance exhausted/.test(message) ? cappedTurn(at, message) : failedTurn(at, message) };
    }
  }
}
