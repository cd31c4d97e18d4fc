import { expect, test } from 'vitest';
import { formatDuration } from '../../src/system/duration.ts';
import { parseDuration, readDuration } from '../../src/system/read-duration.ts';

test.each([
  ['0s', 0],
  ['500ms', 500],
  [' 1.5m ', 90_000],
  ['2h', 7_200_000],
  ['1h30m', 5_400_000],
  ['1h 30m', 5_400_000],
  ['30d', 2_592_000_000],
])('"%s" is %d ms', (text, ms) => expect(readDuration(text)).toBe(ms));

test.each(['', '5', 'm', '-1s', '1e3s', '5 m', '1h30', '1,5h', '5M', `${'9'.repeat(20)}d`])(
  '"%s" is refused',
  (text) => {
    expect(() => parseDuration(text, '--tick')).toThrow(
      `--tick takes a duration such as 500ms, 30s, 5m or 1h30m, not "${text}".`,
    );
  },
);

test('a duration is shown in its two largest units, rounded down', () => {
  const shown = [-5, 0, 999, 1000, 119_999, 120_000, 7_199_999, 7_200_000, 172_800_000].map(formatDuration);
  expect(shown).toEqual(['0s', '0s', '999ms', '1s', '1m 59s', '2m', '1h 59m', '2h', '2d']);
});
