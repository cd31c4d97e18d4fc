import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fold, widthOf, wrap } from '../../src/reports/terminal.ts';

test('folded rows fit, and give the line back exactly', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'word', ' ', '  ', '日', 'e\u0301', '🐑'), maxLength: 30 });
  const where = fc.constantFrom('at spaces', 'anywhere');
  const holds = fc.property(line, fc.integer({ min: 2, max: 12 }), where, (text, width, at) => {
    const rows = [...fold(text, width, at)];
    expect(rows.join('')).toBe(text);
    expect(rows.filter((row) => widthOf(row) > width)).toEqual([]);
  });
  fc.assert(holds, { seed: 1 });
});

test.each([
  ['', ['']],
  ['one two three', ['one two', 'three']],
  ['one two sixteen ok', ['one two', 'sixteen', 'ok']],
  ['a overlongword', ['a', 'overlon', 'gword']],
])('%j is wrapped at spaces, and inside a word only when that is too long', (text, rows) => {
  expect(wrap(text, 7)).toEqual(rows);
});
