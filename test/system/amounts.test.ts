import { expect, test } from 'vitest';
import { formatMoney, formatTokens } from '../../src/system/amounts.ts';

test.each([
  [0, '0'],
  [950, '950'],
  [1000, '1K'],
  [12_345, '12.3K'],
  [999_499, '999K'],
  [999_500, '1M'],
  [1_204_000, '1.2M'],
  [20_000_000, '20M'],
  [3_456_000_000, '3.46B'],
  [33.4, '33'],
])('%d tokens are written %s', (count, text) => {
  expect(formatTokens(count)).toBe(text);
});

test.each([
  [0, '$0.00'],
  [0.0001, '<$0.01'],
  [0.005, '$0.01'],
  [12.5, '$12.50'],
  [999.99, '$999.99'],
  [999.999, '$1,000'],
  [1_234_567.8, '$1,234,568'],
])('%d dollars are written %s', (dollars, text) => {
  expect(formatMoney(dollars)).toBe(text);
});
