import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Awake, needsMachineAwake } from '../../src/watchdog/awake.ts';
import { eventually } from '../support/lab.ts';

test('the machine is held awake by the first inhibitor that is allowed, until a while after the work', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'drover-'));
  const held = join(dir, 'held');
  const awake = new Awake([['no-such-inhibitor'], ['false'], ['sh', '-c', 'mkdir "$0" && cat; rmdir "$0"', held]]);
  onTestFinished(() => {
    awake.release();
    rmSync(dir, { recursive: true });
  });
  await eventually(() => {
    awake.set(true, 0);
    expect(existsSync(held)).toBe(true);
  });
  awake.set(false, 3_600_000);
  await eventually(() => expect(existsSync(held)).toBe(false));
});

test('work and a wait for a reset need the machine, and an agent that waits for a person does not', () => {
  const needs = (['working', 'capped', 'idle', 'blocked'] as const).map((state) =>
    needsMachineAwake({ wanted: 'running', state, background: false }),
  );
  expect(needs).toEqual([true, true, false, false]);
});
