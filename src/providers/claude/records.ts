import { join } from 'node:path';
import { innerPid, startTicks } from '../../system/process-table.ts';
import { recent } from '../../system/recent.ts';
import { type Call, callOf } from '../calls.ts';
import type { Environment, RecordSource, Records, Turn } from '../provider.ts';
import type { ErrorKind } from '../screens/reading.ts';
import { isSinceLaunch, UUID } from '../shared/command-line.ts';
import { findInFolders, firstExisting, inHome, physicalPath, readJson, transcriptsIn } from '../shared/files.ts';
import { contentAt, listAt, numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { asAgentSees } from '../shared/program-folder.ts';
import { cappedTurn, type Entry, failedTurn, Transcripts, userEntry } from '../shared/transcript.ts';

const STATUSES: Record<string, Records> = {
  idle: { activity: 'idle', background: false },
  shell: { activity: 'idle', background: true },
  busy: { activity: 'busy' },
  waiting: { activity: 'waiting' },
};

export const transcripts = new Transcripts(describe);
const subagentTranscripts = new Transcripts(describeRow);

const ERROR_KINDS: Record<string, ErrorKind> = {
  authentication_failed: 'auth',
  billing_error: 'credit',
  server_error: 'passing',
};

/** Slash commands and shell escapes are recorded as the user's, but start no turn. */
const LOCAL_COMMAND = /^<(local-command-|command-name|bash-)/;

export async function readRecords(source: RecordSource): Promise<Records> {
  const status = readStatus(source);
  // `/clear` and `/resume` change the conversation, and the status file follows them.
  const conversation = textAt(status, 'sessionId');
  return {
    ...(conversation && { conversation, version: textAt(status, 'version') }),
    ...STATUSES[textAt(status, 'status') ?? ''],
    ...(await transcripts.summary(findTranscript(source, conversation ?? source.conversation))),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  const path = findTranscript(source, textAt(readStatus(source), 'sessionId') ?? source.conversation);
  if (path === null) return [];
  // A subagent's dialog opens in its parent's pane.
  return [
    ...(await transcripts.openCalls([path], source.launchedAt)),
    ...(await subagentTranscripts.openCalls(transcriptsIn(subagentFolder(path)), source.launchedAt)),
  ];
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  const open = textAt(readStatus(source), 'sessionId') ?? null;
  if (open === null && source.conversation === null) return null;
  for (const id of new Set([open, source.conversation])) {
    if (await transcripts.hasHeard([findTranscript(source, id)], marker)) return true;
  }
  return false;
}

const found = recent<string>();

/** A transcript is filed under the folder where its conversation began, which is nearly always `cwd`. */
export function findTranscript({ cwd, env }: { cwd: string; env: Environment }, id: string | null): string | null {
  if (id === null || !UUID.test(id)) return null;
  const projects = join(configFolder(env), 'projects');
  const key = [projects, cwd, id].join('\0');
  const likely = found.get(key) ?? join(projectFolder(env, physicalPath(cwd)), `${id}.jsonl`);
  const path = firstExisting([likely]) ?? findInFolders(projects, `${id}.jsonl`);
  if (path !== null) found.set(key, path);
  return path;
}

/** Where the transcripts of a working folder go. A long name is cut, and ends in a hash of the whole path. */
export function projectFolder(env: Environment, cwd: string): string {
  const name = cwd.replace(/[^a-zA-Z0-9]/g, '-');
  const hash = cwd.split('').reduce((sum, letter) => (Math.imul(sum, 31) + letter.charCodeAt(0)) | 0, 0);
  const short = name.length > 200 ? `${name.slice(0, 200)}-${Math.abs(hash).toString(36)}` : name;
  return join(configFolder(env), 'projects', short);
}

/** Subagents have transcripts of their own, in a folder named for the conversation. */
export function subagentFolder(transcript: string): string {
  return join(transcript.replace(/\.jsonl$/, ''), 'subagents');
}

export function configFolder(env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || inHome(env, '.claude');
}

/** The status file of the agent's own Claude: the outermost, since its tools can start others. */
function readStatus(source: RecordSource): unknown {
  const folder = asAgentSees(source.dir, join(configFolder(source.env), 'sessions'));
  for (const pid of source.pids) {
    const status = readJson(join(folder, `${innerPid(pid)}.json`));
    if (textAt(status, 'kind') === 'interactive' && isOwnedBy(status, pid, source.launchedAt)) return status;
  }
  return undefined;
}

/** A killed Claude leaves its file behind, and its pid can come round again. */
function isOwnedBy(status: unknown, pid: number, launchedAt: number): boolean {
  const recorded = textAt(status, 'procStart');
  const ticks = recorded && startTicks(pid);
  if (ticks) return ticks === recorded;
  return isSinceLaunch(numberAt(status, 'startedAt') ?? 0, launchedAt);
}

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
