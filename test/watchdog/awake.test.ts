import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Awake, awaitsReset, needsMachineAwake } from '../../src/watchdog/duties/awake.ts';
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

test.each([
  ['mail', 9, ['a'], [], true],
  ['a team at work', 9, [], [{ name: 't', status: 'running', verdict: null }], true],
  ['a team that is done', 9, [], [{ name: 't', status: 'running', verdict: {} }], false],
  ['nothing to do', 9, [], [], false],
  ['mail, and no reset to come', undefined, ['a'], [], false],
])('whether the machine stays awake for an agent that rests with %s', (_, until, mail, teams, expected) => {
  const agents = [{ name: 'a', team: 't', wanted: 'running' }];
  const allowances = new Map([['a', [{ level: 'out', until }]]]);
  expect(awaitsReset({ agents, allowances, mail: new Set(mail), teams } as never, 0)).toBe(expected);
});
