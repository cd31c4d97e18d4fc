import { join } from 'node:path';
import { innerPid, startTicks } from '../../system/process-table.ts';
import type { Call } from '../calls.ts';
import type { Environment, RecordSource, Records, Usage } from '../provider.ts';
import { UUID } from '../shared/command-line.ts';
import { isSinceLaunch } from '../shared/conversation.ts';
import { findInFolders, firstExisting, inHome, physicalPath, readJson, transcriptsIn } from '../shared/files.ts';
import { numberAt, textAt, timeAt, valueAt } from '../shared/json.ts';
import { asAgentSees } from '../shared/program-folder.ts';
import { recent } from '../shared/recent.ts';
import { sumAt, usageIn } from '../shared/usage.ts';
import { subagentTranscripts, transcripts } from './transcript.ts';

const STATUSES: Record<string, Records> = {
  idle: { activity: 'idle', background: false },
  shell: { activity: 'idle', background: true },
  busy: { activity: 'busy' },
  waiting: { activity: 'waiting' },
};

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

export async function readUsage(source: RecordSource): Promise<Usage[]> {
  const main = findTranscript(source, source.conversation);
  if (main === null) return [];
  return usageIn([main, ...transcriptsIn(subagentFolder(main))], (row) => {
    const usage = valueAt(row, 'message.usage');
    if (textAt(row, 'type') !== 'assistant' || !usage) return null;
    return {
      id: textAt(row, 'message.id'),
      at: timeAt(row, 'timestamp'),
      input: sumAt(usage, 'input_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'),
      cached: sumAt(usage, 'cache_read_input_tokens'),
      output: sumAt(usage, 'output_tokens'),
    };
  });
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
