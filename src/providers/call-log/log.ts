import type { FinishedCall } from '../calls.ts';
import { textAt } from '../shared/json.ts';
import { Ledger } from '../shared/ledger.ts';
import { purposeOf } from './purpose.ts';
import { samenessKey, withoutRemarks } from './sameness.ts';

export interface Asked {
  at: number;
  tool: string;
  input: unknown;
  /** Its shell command, where `input` has no field for that. */
  command?: string;
  /** The subagent that made it, where those share their parent's records. */
  by?: string;
}

/** Enough for the longest cycle at the highest `limits.repeats`. */
const KEPT_CALLS = 400;
const KEPT_OPEN = 50;
/** How much of a transcript is read when it is first seen. */
const TAIL_BYTES = 2 * 1024 * 1024;

/** The latest finished calls of one conversation. */
export class CallLog {
  readonly #open = new Map<string, Asked>();
  readonly #finished = new Map<string, (FinishedCall & { id: string })[]>();

  /** One list for the agent and one for each subagent, oldest first. */
  get lists(): FinishedCall[][] {
    return [...this.#finished.values()];
  }

  ask(id: string, asked: Asked): void {
    this.#open.set(id, asked);
    // A call that is cut off never gets its result.
    const [oldest = ''] = this.#open.keys();
    if (this.#open.size > KEPT_OPEN) this.#open.delete(oldest);
  }

  /** A call that is written several times counts once, if it has an id. */
  answer(id: string, at: number, result: string): void {
    const asked = this.#open.get(id);
    if (!asked) return;
    this.#open.delete(id);
    const { tool, input, by = '' } = asked;
    const calls = this.#finished.get(by) ?? [];
    if (id !== '' && calls.some((each) => each.id === id && each.startedAt === asked.at)) return;
    const command = withoutRemarks(asked.command ?? textAt(input, 'command') ?? textAt(input, 'cmd'));
    const key = samenessKey(tool, input, result);
    const earlier = calls.findLast((each) => each.key === key);
    const words = earlier && (earlier.words ?? { call: command ?? `${tool} ${JSON.stringify(input)}`, result });
    calls.push({ id, key, purpose: purposeOf(tool, input, command, result), startedAt: asked.at, at, words });
    this.#finished.set(by, calls.slice(-KEPT_CALLS));
  }
}

/** Reads transcripts from where it last stopped. `add` is given the rows that hold one of `marks`. */
export function callLogReader(
  marks: readonly string[],
  add: (log: CallLog, row: unknown, line: string) => void,
): (paths: readonly (string | null)[]) => Promise<FinishedCall[][]> {
  const ledger = new Ledger(marks, () => new CallLog(), add, TAIL_BYTES);
  return async (paths) => {
    const logs = await Promise.all([...new Set(paths)].map((path) => ledger.read(path)));
    return logs.flatMap((log) => log.lists);
  };
}

/** A result that is text, or a list of parts. A part that is not text, such as a picture, counts by its data. */
export function resultText(result: unknown): string {
  if (Array.isArray(result)) return result.map((part) => textAt(part, 'text') ?? resultText(part)).join('\n');
  return typeof result === 'string' ? result : (JSON.stringify(result) ?? '');
}
