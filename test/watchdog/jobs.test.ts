import { expect, onTestFinished, test, vi } from 'vitest';
import { Jobs } from '../../src/watchdog/jobs.ts';

test('work that keeps failing is tried ever more slowly, logged once and reported once', async () => {
  vi.useFakeTimers();
  const logged = vi.fn();
  onTestFinished(() => void vi.useRealTimers());
  const jobs = new Jobs(() => {}, logged);
  const reported: unknown[] = [];
  let tries = 0;
  for (let second = 0; second < 600; second++) {
    jobs.start('verify', async () => {
      tries++;
      throw new Error('the repository is gone');
    });
    await vi.advanceTimersByTimeAsync(1000);
    reported.push(...jobs.takeLastingFailures(300_000).map((failure) => ({ ...failure, second })));
  }
  expect(tries).toBeLessThan(30);
  expect(logged).toHaveBeenCalledOnce();
  expect(reported).toEqual([{ name: 'verify', message: 'the repository is gone', second: 299 }]);
});
