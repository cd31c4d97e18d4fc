import { callOf } from '../calls.ts';
import type { Turn } from '../provider.ts';
import type { ErrorKind } from '../screens/reading.ts';
import { cappedTurn, failedTurn } from '../shared/failure.ts';
import { contentAt, listAt, numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { type Entry, Transcripts, userEntry } from '../shared/transcript.ts';

export const transcripts = new Transcripts(describe);
export const subagentTranscripts = new Transcripts(describeRow);

const ERROR_KINDS: Record<string, ErrorKind> = {
  authentication_failed: 'auth',
  billing_error: 'credit',
  server_error: 'passing',
};

/** Slash commands and shell escapes are recorded as the user's, but start no turn. */
const LOCAL_COMMAND = /^<(local-command-|command-name|bash-)/;

function describe(row: unknown): Entry {
  return valueAt(row, 'isSidechain') === true ? {} : describeRow(row);
}

/** A parent's rows and a subagent's have the same form. */
export function describeRow(row: unknown): Entry {
  const at = timeAt(row, 'timestamp');
  switch (textAt(row, 'type')) {
    case 'user':
      return describeUser(row, at);
    case 'assistant':
      return describeAssistant(row, at);
    case 'attachment':
      // A message sent during a turn goes in with the next tool result.
      return textAt(row, 'attachment.type') === 'queued_command' ? { heard: contentAt(row, 'attachment.prompt') } : {};
    default:
      return {};
  }
}

function describeUser(row: unknown, at: number): Entry {
  const text = contentAt(row, 'message.content');
  if (valueAt(row, 'isCompactSummary') === true) return { progress: true };
  if (valueAt(row, 'isMeta') === true || LOCAL_COMMAND.test(text)) return {};
  if (text.startsWith('[Request interrupted by user')) return { turn: { outcome: 'interrupted', at } };
  const settled = listAt(row, 'message.content').flatMap((part) => textAt(part, 'tool_use_id') ?? []);
  return { ...userEntry(at, text), settled };
}

function describeAssistant(row: unknown, at: number): Entry {
  const text = contentAt(row, 'message.content');
  if (valueAt(row, 'isApiErrorMessage') === true) return { turn: failure(row, at, text) };
  // On resume, Claude closes a cut-off turn with a reply that no model wrote.
  if (textAt(row, 'message.model') === '<synthetic>') return {};
  const ended = /^(end_turn|stop_sequence|refusal)$/.test(textAt(row, 'message.stop_reason') ?? '');
  const calls = listAt(row, 'message.content')
    .filter((part) => textAt(part, 'type') === 'tool_use')
    .map((part) => callOf(textAt(part, 'id') ?? '', textAt(part, 'name') ?? '', valueAt(part, 'input')));
  return { turn: { outcome: ended ? 'finished' : 'running', at }, progress: true, said: text, calls };
}

function failure(row: unknown, at: number, message: string): Turn {
  if (textAt(row, 'quotaLimits.status') === 'rejected') {
    return cappedTurn(at, message, numberAt(row, 'quotaLimits.resetsAt'));
  }
  const errorKind = ERROR_KINDS[textAt(row, 'error') ?? ''];
  if (errorKind) return { outcome: 'failed', at, message, errorKind };
  return failedTurn(at, message, numberAt(row, 'apiErrorStatus'));
}
