import { recent } from '../../system/recent.ts';
import type { Call } from '../calls.ts';
import type { Records, Turn } from '../provider.ts';
import { CAP } from '../screens/common-rules.ts';
import { errorKindOf } from '../screens/error-kind.ts';
import { resetTime } from '../screens/reset-time.ts';
import type { SavedState } from './command-line.ts';
import { fileAt } from './files.ts';
import { parseJson } from './json.ts';
import { linesFromEnd } from './lines.ts';

/** What one row of a transcript means. */
export interface Entry {
  turn?: Turn;
  /** Says more about `turn` from an earlier row, where a program writes the cause apart from the ending. */
  explain?: (earlier: unknown) => Turn | undefined;
  /** The row adds to the conversation, which a retry or an error does not. */
  progress?: boolean;
  /** What the model said. */
  said?: string;
  /** What the user sent. */
  heard?: string;
  /** The tool calls that it asks for. */
  calls?: Call[];
  /** The ids of the calls that it ends. */
  settled?: string[];
}

export type Summary = Pick<Records, 'turn' | 'progress' | 'lastMessage'>;

/** How far back a look goes for the model's last words, once it knows how the turn stands. */
const TAIL_BYTES = 1024 * 1024;

/** Reads one program's transcripts: files of JSON lines that only grow. */
export class Transcripts {
  readonly #summaries = recent<{ stamp: string; summary: Summary }>();
  readonly #calls = recent<{ stamp: string; calls: Call[] }>();

  constructor(private readonly describe: (row: unknown) => Entry) {}

  async summary(path: string | null): Promise<Summary> {
    const file = path && fileAt(path);
    if (!path || !file) return {};
    const stamp = `${file.ino} ${file.size} ${file.mtimeMs}`;
    const known = this.#summaries.get(path);
    if (known?.stamp === stamp) return known.summary;
    const summary = await this.#summarize(path, file.size);
    this.#summaries.set(path, { stamp, summary });
    return summary;
  }

  /** The calls that have no result yet in these files, from the turns that are under way. */
  async openCalls(paths: readonly (string | null)[], since: number): Promise<Call[]> {
    const open: Call[] = [];
    for (const path of new Set(paths)) {
      const file = path && fileAt(path);
      if (!path || !file || file.mtimeMs < since) continue;
      const stamp = `${file.ino} ${file.size} ${file.mtimeMs} ${since}`;
      const known = this.#calls.get(path);
      const calls = known?.stamp === stamp ? known.calls : await this.#findCalls(path, file.size, since);
      this.#calls.set(path, { stamp, calls });
      open.push(...calls);
    }
    return open;
  }

  async #findCalls(path: string, size: number, since: number): Promise<Call[]> {
    const open: Call[] = [];
    const seen = new Set<string>();
    let pastPrompt = false;
    for await (const { bytes, offset } of linesFromEnd(path, 0, size)) {
      const { turn, heard, calls = [], settled = [] } = this.describe(parseJson(bytes.toString()));
      // A call can outlast a reply: a subagent's does, and Gemini can run two turns at once.
      const goesOn = turn?.outcome === 'running' || (turn?.outcome === 'finished' && !pastPrompt);
      if (turn && (!goesOn || turn.at < since)) break;
      if (heard) pastPrompt = true;
      for (const id of settled) seen.add(id);
      open.unshift(...calls.filter(({ id }) => !seen.has(id)));
      for (const { id } of calls) seen.add(id);
      if (open.length > 0 && size - offset > TAIL_BYTES) break;
    }
    return open;
  }

  /** Programs write their settings to the file before any message, so a file alone is no conversation. */
  async savedState(path: string | null): Promise<SavedState> {
    if (path === null) return 'unused';
    return (await this.summary(path)).progress === undefined ? 'empty' : 'resumable';
  }

  async hasHeard(paths: readonly (string | null)[], marker: string): Promise<boolean> {
    const holdsMarker = (line: string): boolean => this.describe(parseJson(line)).heard?.includes(marker) ?? false;
    for (const path of new Set(paths)) {
      if (await hasLine(path, marker, holdsMarker)) return true;
    }
    return false;
  }

  async #summarize(path: string, size: number): Promise<Summary> {
    const summary: Summary = {};
    let explain: Entry['explain'];
    for await (const { bytes, offset } of linesFromEnd(path, 0, size)) {
      const row = parseJson(bytes.toString());
      const entry = this.describe(row);
      const explained = explain?.(row);
      if (explained) summary.turn = explained;
      if (explained || entry.turn) explain = undefined;
      if (entry.turn && !summary.turn) ({ turn: summary.turn, explain } = entry);
      if (entry.progress) summary.progress ??= String(offset);
      // A turn can end without a word, and what was said before it is not its answer.
      if (entry.heard && entry.turn && summary.turn?.outcome === 'finished') break;
      if (entry.said) summary.lastMessage ??= entry.said;
      if (summary.turn && summary.progress && (summary.lastMessage || size - offset > TAIL_BYTES)) break;
    }
    return summary;
  }
}

/** The entry of a message from the user, which starts a turn or joins one. */
export function userEntry(at: number, text: string): Entry {
  return { turn: { outcome: 'running', at }, progress: true, heard: text };
}

const searched = recent<{ inode: number; upTo: number }>();

/** Whether a line holds `marker` and passes `test`. Asked again, it reads only what was added since. */
export async function hasLine(path: string | null, marker: string, test: (line: string) => boolean): Promise<boolean> {
  const file = path && fileAt(path);
  if (!path || !file) return false;
  const key = `${path}\0${marker}`;
  const before = searched.get(key);
  const start = before?.inode === file.ino && before.upTo <= file.size ? before.upTo : 0;
  const escaped = JSON.stringify(marker).slice(1, -1);
  let upTo: number | undefined;
  for await (const { bytes, offset } of linesFromEnd(path, start, file.size)) {
    upTo ??= offset;
    if ((bytes.includes(escaped) || bytes.includes(marker)) && test(bytes.toString())) return true;
  }
  searched.set(key, { inode: file.ino, upTo: upTo ?? start });
  return false;
}

/** How a turn that ended in an error stands, from the error's words and HTTP status. */
export function failedTurn(at: number, message: string, status?: number): Turn {
  // A cap and a short rate limit are both status 429, so only the words tell them apart.
  if (CAP.test(message)) return cappedTurn(at, message);
  return { outcome: 'failed', at, message, errorKind: errorKindOf(`${status ?? ''} ${message}`) };
}

/** `resetSeconds` is the program's own record of the reset, as an epoch time; otherwise the message may tell. */
export function cappedTurn(at: number, message: string, resetSeconds?: number): Turn {
  return { outcome: 'capped', at, message, resetsAt: resetSeconds ? resetSeconds * 1000 : resetTime(message, at) };
}
