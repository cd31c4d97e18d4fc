import type { FinishedCall } from '../../../providers/calls.ts';
import type { Fingerprint } from '../../../swarm/workspace/fingerprint.ts';
import { findRepetition, type Repetition } from './repetition.ts';

/** What is known of the workspace of an agent that repeats itself. It is kept in memory only. */
export interface Suspicion {
  /** The workspace's fingerprint; null if it could not be read. */
  print: string | null;
  /** Nothing had been written there since the calls began to repeat. */
  untouched: boolean;
  /** When that was taken. */
  at: number;
  /** When the workspace was last found changed. Repeats before that got somewhere. */
  changedAt: number;
  confirmed: boolean;
}

export interface Assessment {
  /** What to keep for the next look. Null while the agent does not repeat itself. */
  suspicion: Suspicion | null;
  /** It has reached the limit, and the workspace has stayed the same. */
  loop: Repetition | null;
  /** The workspace is to be read, and the outcome given to `withFingerprint`. `since` is the time to ask about. */
  reading: { since: number | null } | null;
}

/** So many repeats lie between two readings of the workspace, however late the first was. */
const REPEATS_BETWEEN = 2;
/** Calls that come faster than this would outrun two readings. One that finds nothing written holds for as long. */
export const FAST_MS = 1500;

/**
 * Pure. `logs` are the calls of an agent and of each of its subagents. The workspace is read once when calls begin to
 * repeat, and then once in every `limit` repeats.
 */
export function assess(
  known: Suspicion | null,
  logs: readonly (readonly FinishedCall[])[],
  since: number,
  limit: number,
): Assessment {
  const newest = (log: readonly FinishedCall[]): number => log.at(-1)?.at ?? 0;
  const [log] = logs.filter((each) => findRepetition(each, since)).sort((a, b) => newest(b) - newest(a));
  if (!log) return { suspicion: null, loop: null, reading: null };
  const whole = findRepetition(log, Math.max(since, known?.changedAt ?? 0));
  if (!known) {
    const began = whole?.calls[0]?.at ?? 0;
    const isFast = newest(log) - began < FAST_MS * ((whole?.repeats ?? 0) - 1);
    return { suspicion: null, loop: null, reading: { since: isFast ? began : null } };
  }

  const isLong = whole !== null && whole.repeats >= limit;
  const confirmed = isLong && (known.confirmed || (known.untouched && newest(log) - known.at < FAST_MS));
  const unseen = findRepetition(log, known.at)?.repeats ?? 0;
  const isDue = isLong && unseen >= (confirmed ? limit : REPEATS_BETWEEN) && confirmed === known.confirmed;
  return {
    suspicion: { ...known, confirmed },
    loop: confirmed ? whole : null,
    reading: isDue ? { since: null } : null,
  };
}

/** Pure. `now` is when the reading ended. */
export function withFingerprint(known: Suspicion | null, read: Fingerprint | null, now: number): Suspicion {
  const { print = null, untouched = false } = read ?? {};
  if (!known) return { print, untouched, at: now, changedAt: 0, confirmed: false };
  const confirmed = print === known.print;
  return { print, untouched, at: now, changedAt: confirmed ? known.changedAt : now, confirmed };
}
