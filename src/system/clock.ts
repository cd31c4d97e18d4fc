import { setTimeout as sleep } from 'node:timers/promises';

/** Asks `probe` until it gives something other than null, undefined or false. Returns null when time runs out. */
export async function waitFor<T>(
  probe: () => Promise<T | null | undefined | false> | T | null | undefined | false,
  timeoutMs: number,
  intervalMs = 50,
): Promise<T | null> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value !== null && value !== undefined && value !== false) return value;
    const left = deadline - performance.now();
    if (left <= 0) return null;
    await sleep(Math.min(intervalMs, left));
  }
}

export function isoTime(ms: number): string;
export function isoTime(ms: number | null): string | null;
export function isoTime(ms: number | null): string | null {
  return ms === null ? null : new Date(ms).toISOString();
}

/** The zone of the local times that drover prints, as in `Europe/Berlin (UTC+01:00)`. */
export function timeZone(at: number): string {
  const { timeZone: name } = new Intl.DateTimeFormat().resolvedOptions();
  const offset = new Date(at).toTimeString().replace(/.*GMT(...)(..).*/, 'UTC$1:$2');
  return name === 'UTC' ? name : name ? `${name} (${offset})` : offset;
}

/** For a time that a person reads, by their own clock, as in `Thu Dec 31 07:30 Europe/Berlin`. */
export function localTime(at: number): string {
  const date = new Date(at);
  return `${date.toDateString().slice(0, 10)} ${date.toTimeString().slice(0, 5)} ${timeZone(at).split(' ')[0]}`;
}
