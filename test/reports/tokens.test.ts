import { expect, test } from 'vitest';
import { taskTokens } from '../../src/reports/night/gather.ts';

test("a task gets its workers' tokens from each attempt's start until their next one", () => {
  const attempts = [
    { id: 1, task: 'a', agent: 'one', startedAt: 10, endedAt: 15 },
    { id: 2, task: 'b', agent: 'one', startedAt: 20, endedAt: null },
    { id: 3, task: 'a', agent: 'two', startedAt: 30, endedAt: 40 },
    { id: 4, task: 'c', agent: 'unknown', startedAt: 30, endedAt: 40 },
  ];
  const used = (at: number, input: number) => ({ at, input, cached: 1, output: 2 });
  const usage = new Map([
    ['one', [used(5, 1), used(12, 10), used(16, 100), used(20, 1000)]],
    ['two', [used(35, 10_000)]],
    ['unknown', null],
  ]);
  expect(['a', 'b', 'c'].map((task) => taskTokens(task, attempts, usage))).toEqual([
    { input: 10_110, cached: 3, output: 6 },
    { input: 1000, cached: 1, output: 2 },
    null,
  ]);
});
