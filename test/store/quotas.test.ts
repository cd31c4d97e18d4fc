import { expect, test } from 'vitest';
import { currentWindows, endOf, saveReadings, withReading } from '../../src/store/quotas.ts';
import { atomically } from '../../src/store/transaction.ts';
import { openLab } from '../support/lab.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Times are in minutes. */
const reading = (usedPercent, at, resetsAt = 300, window = 'five-hour') => ({
  window,
  usedPercent,
  at: at * MINUTE,
  resetsAt: resetsAt && resetsAt * MINUTE,
});

test.each([
  ['a rise', [reading(40, 1), reading(46, 2)], 46, 5],
  ['a rise that may be rounding', [reading(40, 1), reading(41, 2)], 41, 0.25],
  ['a late, lower one', [reading(70, 2), reading(60, 3)], 70, 0],
  ['an older, higher one', [reading(60, 3), reading(61, 2)], 61, 0.25],
  ['a much older one', [reading(10, 60), reading(70, 2)], 10, 0],
  ["the owner's own use in between", [reading(10, 1), reading(60, 120)], 60, 0],
  ['a larger plan', [reading(70, 1), reading(14, 60)], 14, 0],
  ['a reset', [reading(64, 298), reading(70, 299), reading(1, 301, 600)], 1, 5],
  ['the last window, read late', [reading(1, 301, 600), reading(70, 299)], 1, 0],
  ['an early reset', [reading(70, 1), reading(0, 2, 302)], 0, 0],
])('after %s, the level and the step are known', (_, readings, usedPercent, step) => {
  expect(readings.reduce(withReading, undefined)).toMatchObject({ usedPercent, step });
});

test.each([
  ['five-hour', 5],
  ['weekly', 168],
  ['30-day', 720],
  ['12-hour', 12],
])('with no reset given, a %s window lasts %i hours', (window, hours) => {
  expect(endOf(reading(50, 0, null, window))).toBe(hours * HOUR);
});

test('each login has its own windows, and one that has reset is unknown', async () => {
  const { db } = await openLab();
  const save = (login, ...readings) =>
    atomically(db, (tx) => saveReadings(tx, { host: 'h', provider: 'claude', login }, readings));
  await save('', reading(40, 1), reading(12, 1, 9000, 'weekly'));
  await save('', reading(41, 2));
  await save('/work', reading(0, 2));
  const levels = async (now) => (await currentWindows(db, now)).map(({ usedPercent }) => usedPercent);
  expect(await levels(HOUR)).toEqual([41, 12, 0]);
  expect(await levels(5 * HOUR)).toEqual([null, 12, null]);
});
