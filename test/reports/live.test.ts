import { expect, test } from 'vitest';
import { styledLines } from '../../src/reports/live.ts';

test('a screen keeps its colours, row by row, and no other escape', () => {
  const capture =
    '\x1b[31mred\n\n\n\nstill \x1b]8;;http://x.test\x1b\\red\x1b]8;;\x1b\\\x1b[0m\n\x1b[2J\x1b]0;title\x07plain\x9b\n\n';
  expect(styledLines(capture)).toEqual(['\x1b[31mred\x1b[0m', '\x1b[31m\x1b[0m', '\x1b[31mstill red\x1b[0m', 'plain']);
});
