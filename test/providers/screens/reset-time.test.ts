import { afterEach, describe, expect, test, vi } from 'vitest';
import { resetTime } from '../../../src/providers/screens/reset-time.ts';
import { LIMIT_MESSAGES } from './limit-messages.ts';

afterEach(() => void vi.unstubAllEnvs());

describe.each(LIMIT_MESSAGES)('$message', ({ message, seen, zone, resetsAt }) => {
  test('gives its instant, whatever zone this process is in', () => {
    for (const own of ['UTC', 'Pacific/Kiritimati', 'America/St_Johns']) {
      vi.stubEnv('TZ', own);
      expect(resetTime(message, seen, zone)).toBe(resetsAt);
    }
  });

  test("takes the host's zone when given none", () => {
    vi.stubEnv('TZ', zone);
    expect(resetTime(message, seen)).toBe(resetsAt);
  });

  test('gives the same instant wherever it wraps', () => {
    for (let cut = 1; cut < message.length; cut++) {
      const wrapped = `${message.slice(0, cut).trimEnd()}\n   ${message.slice(cut).trimStart()}`;
      expect(resetTime(wrapped, seen, zone), wrapped).toBe(resetsAt);
    }
  });
});

test.each([
  [
    'just after midnight, seen just before',
    'resets 12:10am',
    '2026-07-14T23:55+09:00',
    'Asia/Tokyo',
    '2026-07-15T00:10+09:00',
  ],
  [
    'just before midnight, seen just after',
    'resets 11:59pm',
    '2026-07-15T00:01+09:00',
    'Asia/Tokyo',
    '2026-07-14T23:59+09:00',
  ],
  ['noon', 'resets 12pm', '2026-07-14T09:00Z', 'UTC', '2026-07-14T12:00Z'],
  [
    'a zone already in the next day',
    'resets 3am (Asia/Tokyo)',
    '2026-07-14T09:00-07:00',
    'America/Los_Angeles',
    '2026-07-15T03:00+09:00',
  ],
  [
    'the night the clocks go forward',
    'resets 9am',
    '2026-03-28T22:00+01:00',
    'Europe/Berlin',
    '2026-03-29T09:00+02:00',
  ],
  [
    'a wait across a change of clocks',
    'try again in 1 day',
    '2026-03-28T22:00+01:00',
    'Europe/Berlin',
    '2026-03-29T23:00+02:00',
  ],
  ['a date in the new year', 'resets Jan 2, 4am', '2026-12-30T09:00Z', 'UTC', '2027-01-02T04:00Z'],
  ['a date just past in the old year', 'resets Dec 31, 11pm', '2027-01-01T00:10Z', 'UTC', '2026-12-31T23:00Z'],
  ['a weekday', 'resets Monday at 9am', '2026-07-14T09:00Z', 'UTC', '2026-07-20T09:00Z'],
  ['tomorrow', 'resets tomorrow at 11am', '2026-07-14T09:00Z', 'UTC', '2026-07-15T11:00Z'],
  ['a 24-hour clock', 'try again at 18:30.', '2026-07-14T09:00Z', 'UTC', '2026-07-14T18:30Z'],
  ['a half-hour offset', 'resets at 8:00 PM GMT+5:30.', '2026-07-14T09:00Z', 'UTC', '2026-07-14T20:00+05:30'],
  ['an abbreviated zone', 'resets at 8:00 PM PDT.', '2026-07-14T09:00Z', 'UTC', '2026-07-14T20:00-07:00'],
  ['a countdown', '[retrying in 2h 59m attempt #1]', '2026-07-14T09:00Z', 'UTC', '2026-07-14T11:59Z'],
])('reads %s', (_, message, seen, zone, expected) => {
  expect(resetTime(message, Date.parse(seen), zone)).toBe(Date.parse(expected));
});

test.each([
  'resets 3pm (Mars/Olympus)',
  'resets 25:00',
  'resets 13pm',
  'resets Feb 30',
  'resets 7',
  'done at 3pm',
  'try again in 500ms',
  '',
])('does not guess at "%s"', (message) => {
  expect(resetTime(message, Date.parse('2026-07-14T09:00Z'), 'UTC')).toBeNull();
});
