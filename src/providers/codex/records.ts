import { join } from 'node:path';
import { recent } from '../../system/recent.ts';
import type { Call } from '../calls.ts';
import type { Environment, RecordSource, Records } from '../provider.ts';
import { firstExisting, inHome, lastWritten, listFolder } from '../shared/files.ts';
import { parseJson, textAt } from '../shared/json.ts';
import { firstLine } from '../shared/lines.ts';
import { openFiles, ROUTINE_AGE_MS } from '../shared/open-files.ts';
import { transcripts } from './transcript.ts';

/** Codex calls a transcript a rollout. It picks the id itself, and holds the file open from the first prompt on. */
const ROLLOUT = /\/rollout-[\dT-]{19}-([0-9a-f-]{36})\.jsonl$/;

export async function readRecords(source: RecordSource): Promise<Records> {
  const open = await openRollout(source, ROUTINE_AGE_MS);
  return {
    ...(open && { conversation: ROLLOUT.exec(open)?.[1] }),
    ...(await transcripts.summary(open ?? (await findRollout(source.env, source.conversation)))),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  const own = (await openRollout(source, ROUTINE_AGE_MS)) ?? (await findRollout(source.env, source.conversation));
  return transcripts.openCalls([own, ...(await openFiles(source.pids, ROLLOUT, ROUTINE_AGE_MS))], source.launchedAt);
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  if (source.pids.length === 0 && source.conversation === null) return null;
  return transcripts.hasHeard(
    [await openRollout(source, 0), await findRollout(source.env, source.conversation)],
    marker,
  );
}

export function codexHome(env: Environment): string {
  return env.CODEX_HOME || inHome(env, '.codex');
}

const found = recent<string>();

export async function findRollout(env: Environment, id: string | null): Promise<string | null> {
  if (id === null) return null;
  const sessions = join(codexHome(env), 'sessions');
  const known = found.get(join(sessions, id));
  const path = (known && firstExisting([known])) || (await search(sessions, id));
  if (path !== null) found.set(join(sessions, id), path);
  return path;
}

/** Rollouts are filed by year, month and day; the newest folders are tried first. */
async function search(folder: string, id: string): Promise<string | null> {
  for (const name of (await listFolder(folder)).sort().reverse()) {
    const path = join(folder, name);
    const match = /^\d+$/.test(name) ? await search(path, id) : ROLLOUT.exec(path)?.[1] === id && path;
    if (match) return match;
  }
  return null;
}

/** Subagents have rollouts of their own, and after `/new` the old one stays open for a while. */
async function openRollout(source: RecordSource, maxAgeMs: number): Promise<string | null> {
  const open = await openFiles(source.pids, ROLLOUT, maxAgeMs);
  const startedBy = await Promise.all(open.map(originOf));
  return lastWritten(open.filter((_, index) => startedBy[index] === 'user'));
}

const origins = recent<'user' | 'subagent'>();

async function originOf(path: string): Promise<'user' | 'subagent' | undefined> {
  if (!origins.get(path)) {
    const header = parseJson(await firstLine(path));
    // A subagent's source is an object that names its parent.
    if (header) origins.set(path, textAt(header, 'payload.source') ? 'user' : 'subagent');
  }
  return origins.get(path);
}
