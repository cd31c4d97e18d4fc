import { expect, test } from 'vitest';
import { parseDeadline } from '../../src/swarm/team/deadline.ts';

// 23:00 in Berlin, on the night before its clocks go forward.
const NOW = Date.parse('2027-03-27T22:00:00Z');
const until = (text) => new Date(parseDeadline(text, NOW, 'Europe/Berlin')).toISOString().slice(0, 16);

test.each([
  ['23:30', '2027-03-27T22:30'],
  ['07:30', '2027-03-28T05:30'],
  ['7am', '2027-03-28T05:00'],
  ['6:15 PM', '2027-03-28T16:15'],
  ['23:00', '2027-03-28T21:00'],
  ['8h', '2027-03-28T06:00'],
  ['2027-03-29 09:00', '2027-03-29T07:00'],
  ['2027-03-29T09:00:00Z', '2027-03-29T09:00'],
])('--until %s is %s in UTC', (text, expected) => expect(until(text)).toBe(expected));

test.each(['7', '2027-03-29', '25:00', 'tomorrow', ''])('--until "%s" is refused', (text) => {
  expect(() => until(text)).toThrow('--until takes a time');
});

test('a time in the past is refused', () => expect(() => until('2027-03-27T10:00')).toThrow('has already passed'));
