import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { identify } from '../../src/system/processes.ts';
import { type RunOptions, run, signal } from '../../src/system/run.ts';
import { eventually } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';

const sh = (script: string, options?: RunOptions) => run('/bin/sh', ['-c', script], options);

test('gives the status and both streams, with no character split', async () => {
  const input = '日本語'.repeat(50_000);
  const result = await sh('cat; echo no >&2; exit 3', { input });
  expect(result).toEqual({ status: 3, stdout: input, stderr: 'no\n', timedOut: false });
  expect(await sh('kill -9 $$', { input })).toMatchObject({ status: null, timedOut: false });
  expect(await sh('printf 12345', { keep: 2, timeoutMs: 2 ** 40 })).toMatchObject({ status: 0, stdout: '45' });
});

test('rejects when the program cannot start', async () => {
  await expect(run(join(scratch(), 'none'), [])).rejects.toMatchObject({ code: 'ENOENT' });
});

test("does not pass on an agent's identity", async () => {
  vi.stubEnv('DROVER_AGENT', 'api');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await sh('echo "[$DROVER_AGENT]"')).stdout).toBe('[]\n');
});

test('a timeout ends the program with its children', async () => {
  const cwd = scratch();
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const running = sh('sleep 600 & echo $! > draft; mv draft child; wait', { cwd, timeoutMs: 300_000 });
  const child = await eventually(() => Number(readFileSync(join(cwd, 'child'), 'utf8')));
  vi.advanceTimersByTime(300_000);
  expect(await running).toMatchObject({ status: null, timedOut: true });
  await eventually(() => expect(identify(child)).toBeNull());
});

test('a daemon that keeps the pipes open is neither waited for nor ended', async () => {
  const { status, stdout } = await sh('sleep 600 & echo $!');
  onTestFinished(() => signal(Number.parseInt(stdout, 10), 'SIGKILL'));
  expect([status, identify(Number(stdout))?.pid]).toEqual([0, Number(stdout)]);
});
