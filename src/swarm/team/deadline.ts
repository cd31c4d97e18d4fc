import { DateTime } from 'luxon';
import { DroverError } from '../../system/errors.ts';
import { readDuration } from '../../system/read-duration.ts';

const TIMES_OF_DAY = ['H:mm', 'H:mm:ss', 'ha', 'h:mma'];

/** The instant that `--until` means: the next such time of day, a date and time, or a duration from now. */
export function parseDeadline(given: string, now: number, zone = 'system'): number {
  const text = given.trim();
  const duration = readDuration(text);
  const at = duration === null ? (nextTimeOfDay(text, now, zone) ?? dateAndTime(text, zone)) : now + duration;
  if (at === null) {
    throw new DroverError(
      'usage',
      `--until takes a time such as 07:30, 7am or 2027-01-05T07:30, or a duration such as 8h, not ${JSON.stringify(given)}.`,
    );
  }
  if (at <= now) throw new DroverError('usage', `--until ${text} has already passed.`);
  return at;
}

function nextTimeOfDay(text: string, now: number, zone: string): number | null {
  const read = (format: string): DateTime =>
    DateTime.fromFormat(text.replace(/\s+/g, ''), format, { zone: 'utc', locale: 'en-US' });
  const time = TIMES_OF_DAY.map(read).find(({ isValid }) => isValid);
  if (!time) return null;
  const { hour, minute, second } = time;
  const on = (days: number): number =>
    DateTime.fromMillis(now, { zone }).plus({ days }).set({ hour, minute, second, millisecond: 0 }).toMillis();
  return on(0) > now ? on(0) : on(1);
}

/** A date alone, or a bare number, is too easy to mean something else by. */
function dateAndTime(text: string, zone: string): number | null {
  const at = /^\d{4}-\d\d-\d\d[T ]\d/.test(text) ? DateTime.fromISO(text.replace(' ', 'T'), { zone }) : null;
  return at?.isValid ? at.toMillis() : null;
}
