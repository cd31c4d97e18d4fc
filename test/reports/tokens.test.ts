import { expect, test } from 'vitest';
import { shareUsage, taskTokens } from '../../src/agents/usage.ts';

const used = (at: number, input: number) => ({ at, input, cached: 1, output: 2 });

test("an attempt gets its worker's tokens from its start until the next attempt, or the first mail after its end", () => {
  const attempts = [
    { id: 1, startedAt: 10, endedAt: 15 },
    { id: 2, startedAt: 20, endedAt: 30 },
    { id: 3, startedAt: 50, endedAt: null },
  ];
  const usage = [used(5, 1), used(12, 10), used(16, 100), used(26, 1000), used(31, 10_000), used(41, 100_000)];
  expect(shareUsage(attempts, usage, [11, 21, 25, 40])).toEqual({
    1: { input: 110, cached: 2, output: 4 },
    2: { input: 11_000, cached: 2, output: 4 },
  });
});

test("a task's tokens are unknown, and never zero or a part, unless each attempt that began has a count", () => {
  const tokens = { 1: { input: 10, cached: 1, output: 2 }, 2: { input: 100, cached: 1, output: 2 } };
  const [one, two, unknown] = [1, 2, 3].map((id) => ({ id, startCommit: 'abc' }));
  expect(taskTokens([one, { id: 4, startCommit: null }, two], tokens)).toEqual({ input: 110, cached: 2, output: 4 });
  expect(taskTokens([one, unknown], tokens)).toBeNull();
  expect(taskTokens([], tokens)).toBeNull();
});
