import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { recent } from '../../system/recent.ts';
import type { Call } from '../calls.ts';
import type { Environment, Launch, RecordSource, Records } from '../provider.ts';
import { isSinceLaunch, type SavedState } from '../shared/command-line.ts';
import { fileAt, inHome, lastWritten, physicalPath, readJson, transcriptsIn } from '../shared/files.ts';
import { formatJson, isObject, objectAt, parseJson, textAt } from '../shared/json.ts';
import { firstLine } from '../shared/lines.ts';
import { hasLine } from '../shared/transcript.ts';
import { hasHistory, isContext, transcripts } from './transcript.ts';

/** Added to the workspace, which puts its GEMINI.md in the model's context and its path in every transcript. */
export const ROLE_FOLDER = 'role';

type Place = Pick<RecordSource, 'cwd' | 'env'>;

export async function readRecords(source: RecordSource): Promise<Records> {
  const path = lastWritten(await ownTranscripts(source));
  const conversation = path && textAt(parseJson(await firstLine(path)), 'sessionId');
  return {
    ...(conversation && { conversation }),
    ...(isLoading(source.dir) && { loading: true }),
    ...(await transcripts.summary(path)),
  };
}

export async function readCalls(source: RecordSource): Promise<Call[]> {
  return transcripts.openCalls([lastWritten(await ownTranscripts(source))], source.launchedAt);
}

export async function hasReceived(source: RecordSource, marker: string): Promise<boolean | null> {
  const paths = await ownTranscripts(source);
  return paths.length > 0 || source.conversation !== null ? transcripts.hasHeard(paths, marker) : null;
}

export async function savedStateOf(place: Place, id: string): Promise<SavedState> {
  const paths = transcriptsOf(place, id);
  if (paths.length === 0) return 'unused';
  return (await withHistory(paths)).length > 0 ? 'resumable' : 'empty';
}

async function withHistory(paths: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const path of paths) if (await hasHistory(path)) found.push(path);
  return found;
}

export function transcriptsOf(place: Place, id: string | null): string[] {
  return chatsIn(place).filter((path) => isOf(path, id));
}

export function geminiHome(env: Environment): string {
  return env.GEMINI_CLI_HOME ? join(env.GEMINI_CLI_HOME, '.gemini') : inHome(env, '.gemini');
}

/** Gemini's name for a working folder. Where it has none yet, the one that a sandbox gives it. */
export function projectName(env: Environment, cwd: string): string {
  const known = objectAt(readJson(join(geminiHome(env), 'projects.json')), 'projects')[cwd];
  return typeof known === 'string' ? known : `drover-${createHash('sha256').update(cwd).digest('hex').slice(0, 12)}`;
}

/** Gemini resumes a conversation only from the folder where it began, so no other is searched. */
function chatsIn({ cwd, env }: Place): string[] {
  return transcriptsIn(join(geminiHome(env), 'tmp', projectName(env, physicalPath(cwd)), 'chats'));
}

function isOf(path: string, id: string | null): boolean {
  return id !== null && path.endsWith(`-${id.slice(0, 8)}.jsonl`);
}

/** The known conversation's, and those that `/clear` has begun since the launch. */
async function ownTranscripts(source: RecordSource): Promise<string[]> {
  const own: string[] = [];
  for (const path of chatsIn(source)) {
    if (isOf(path, source.conversation) || (await isLaterOwn(source, path))) own.push(path);
  }
  return own;
}

const claimed = recent<true>();

async function isLaterOwn({ dir, launchedAt }: RecordSource, path: string): Promise<boolean> {
  const [, hour, minute] = /session-([\d-]+T\d\d)-(\d\d)-\w+\.jsonl$/.exec(path) ?? [];
  if (!isSinceLaunch(Date.parse(`${hour}:${minute}Z`), launchedAt)) return false;
  const folder = join(physicalPath(dir), ROLE_FOLDER);
  const key = `${path}\0${folder}`;
  if (!claimed.get(key) && (await hasLine(path, folder, (line) => isContext(parseJson(line))))) claimed.set(key, true);
  return claimed.get(key) ?? false;
}

// Gemini draws an empty composer before it has loaded the conversation that it is resuming, and a message sent then
// goes to the model with no history. Loading adds a row to the transcript, so its size at launch tells the two apart.

const NOTE = 'resumed-at.json';

/** The launch's note of how long the transcripts with a history are. */
export async function resumeNote(paths: readonly string[]): Promise<Launch['files']> {
  const sizes = (await withHistory(paths)).map((path) => [path, fileAt(path)?.size]);
  return { [NOTE]: formatJson(Object.fromEntries(sizes)) };
}

function isLoading(dir: string): boolean {
  const note = readJson(join(dir, NOTE));
  const sizes = Object.entries(isObject(note) ? note : {});
  return sizes.length > 0 && sizes.every(([path, size]) => fileAt(path)?.size === size);
}
