import type { FinishedCall } from '../../../providers/calls.ts';

/** An agent's newest calls, when they are nothing but the same few with the same results. */
export interface Repetition {
  /** How often the rarest of them has come. */
  repeats: number;
  /** All of them, oldest first. */
  calls: FinishedCall[];
}

/** The most different calls in one cycle. */
const LONGEST_CYCLE = 8;
/** Reading the same file again is waiting, if a job was started within this many calls before. */
const JOB_WITHIN = 10;
/** A scheduler runs a check at most once a minute, while a model in a loop goes straight on. */
const PACED_MS = 50_000;

/** Pure. Only calls that ended after `since` count. Null if the newest has not come twice, or the agent is waiting. */
export function findRepetition(log: readonly FinishedCall[], since = 0): Repetition | null {
  const counts = new Map<string, number>();
  let [repeats, start] = [1, log.length];
  for (let index = log.length - 1; index >= 0; index--) {
    const { key, at, purpose } = log[index] as FinishedCall;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    if (at <= since || purpose === 'waits' || counts.size > LONGEST_CYCLE) break;
    const rarest = Math.min(...counts.values());
    if (rarest > repeats) [repeats, start] = [rarest, index];
  }
  if (repeats < 2) return null;
  const calls = log.slice(start);
  return isWaiting(calls, log.slice(Math.max(0, start - JOB_WITHIN), start)) ? null : { repeats, calls };
}

function isWaiting(calls: readonly FinishedCall[], before: readonly FinishedCall[]): boolean {
  const purposes = new Set(calls.map(({ purpose }) => purpose));
  // To start the same job each time, and follow it to the same end, is a loop.
  if (purposes.has('follows') && !purposes.has('starts')) return true;
  const hasJob = before.some(({ purpose }) => purpose === 'starts' || purpose === 'follows');
  if (hasJob && purposes.size === 1 && purposes.has('looks')) return true;
  const pauses = calls.slice(1).filter(({ startedAt }, index) => startedAt - (calls[index]?.at ?? 0) >= PACED_MS);
  const rounds = calls.filter(({ key }) => key === calls[0]?.key).length;
  return pauses.length >= rounds / 2;
}
