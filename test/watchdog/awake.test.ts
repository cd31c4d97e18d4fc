import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Awake, needsMachineAwake } from '../../src/watchdog/duties/awake.ts';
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

test('work, a wait for a reset and a verify run need the machine, and an agent that waits for a person does not', () => {
  const needs = (state: string, phase = 'working') => {
    const world = {
      agents: [{ name: 'a', wanted: 'running', state }],
      attempts: new Map([['a', { phase }]]),
      teams: [],
    };
    return needsMachineAwake(world as never);
  };
  expect([needs('working'), needs('capped'), needs('idle', 'verifying')]).toEqual([true, true, true]);
  expect([needs('idle'), needs('blocked')]).toEqual([false, false]);
});
