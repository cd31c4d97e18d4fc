import { join } from 'node:path';
import { recent } from '../../system/recent.ts';
import type { Call } from '../calls.ts';
import type { RecordSource, Records } from '../provider.ts';
import { fileAt } from '../shared/files.ts';
import { linesFromEnd } from '../shared/lines.ts';
import { asAgentSees } from '../shared/program-folder.ts';
import { dataFolder, hasHeard, mainSessions, readSession, runningCalls } from './database.ts';

/** Written anew for each launch, so its time says where in the log that launch begins. OpenCode rewrites its config. */
export const LAUNCH_FILE = 'launched';

interface Trail {
  /** How much of the log has been read. */
  upTo: number;
  run: string | null;
  sessions: string[];
}

const trails = recent<Trail>();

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

/**
 * The sessions that this launch has worked on, the latest last; null when its run is not in the log.
 * All of a user's OpenCodes share one log, where each line names its run. Ours is the first to load a config in `dir`.
 */
async function loggedSessions({ env, dir }: RecordSource): Promise<string[] | null> {
  const path = join(asAgentSees(dir, join(dataFolder(env), 'log')), 'opencode.log');
  const [log, launch] = [path, join(dir, LAUNCH_FILE)].map(fileAt);
  if (!log || !launch) return null;
  const key = `${dir} ${launch.mtimeMs}`;
  const trail: Trail = { upTo: 0, run: null, sessions: [], ...trails.get(key) };
  const { lines, upTo } = await linesSince(path, trail.upTo <= log.size ? trail.upTo : 0, log.size, launch.mtimeMs);
  for (const line of lines) {
    const run = / run=(\S+)/.exec(line)?.[1] ?? null;
    if (/ message=loading path=/.test(line) && line.includes(JSON.stringify(`${dir}/`).slice(1, -1))) trail.run ??= run;
    const session = / message=(?:created id|loop session\.id)=(ses_\w+)/.exec(line)?.[1];
    if (session && run === trail.run) trail.sessions = [...trail.sessions.filter((id) => id !== session), session];
  }
  trails.set(key, { ...trail, upTo });
  return trail.run === null ? null : trail.sessions;
}

async function linesSince(
  path: string,
  start: number,
  end: number,
  since: number,
): Promise<{ lines: string[]; upTo: number }> {
  const lines: string[] = [];
  let upTo: number | undefined;
  for await (const { bytes, offset } of linesFromEnd(path, start, end)) {
    const line = bytes.toString();
    if (upTo === undefined) upTo = offset;
    else if (Date.parse(/^timestamp=(\S+)/.exec(line)?.[1] ?? '') < since) break;
    else if (/ message=(loading|created|loop) /.test(line)) lines.push(line);
  }
  return { lines: lines.reverse(), upTo: upTo ?? start };
}
