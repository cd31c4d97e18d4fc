import parse from 'parse-duration';
import { DroverError } from './errors.ts';

/** The library would also guess at `5`, `5M` and `1,5h`. */
const DURATION = /^(\d+(\.\d+)?(ms|s|m|h|d) ?)+$/;

/** Milliseconds in a duration such as `30s` or `1h30m`; null when it is none. */
export function readDuration(text: string): number | null {
  const ms = DURATION.test(text.trim()) ? Math.round(parse(text) ?? Number.NaN) : null;
  return Number.isSafeInteger(ms) ? ms : null;
}

export function parseDuration(text: string, what: string): number {
  const ms = readDuration(text);
  if (ms === null) {
    throw new DroverError(
      'usage',
      `${what} takes a duration such as 500ms, 30s, 5m or 1h30m, not ${JSON.stringify(text)}.`,
    );
  }
  return ms;
}
