import { expect, test } from 'vitest';
import { openLab } from '../support/lab.ts';
import { recorder, screenFile, showing } from './helpers.ts';

test('a saved screen is read as of the time when it was seen', async () => {
  const lab = await openLab();
  const saved = [
    'explain',
    '--provider',
    'claude',
    '--screen',
    screenFile('claude/capped--five-hour-cancelled--120x40'),
  ];
  const at = async (time) =>
    JSON.parse((await lab.drover([...saved, '--at', time, '--json'], { env: { TZ: 'UTC' } })).stdout);
  expect(await at('2026-12-25T02:00:00Z')).toMatchObject({ state: 'capped', resetsAt: '2026-12-25T06:33:00.000Z' });
  expect(await at('2027-03-01 04:00+02:00')).toMatchObject({ resetsAt: '2027-03-01T06:33:00.000Z' });
  expect(await lab.ok(...saved)).toMatch(/^state: +capped\nrule: +\S+\n.*evidence: .*limit/s);
  expect(await lab.run(...saved, '--at', 'last night')).toMatchObject({ status: 2 });
  expect(await lab.run(...saved, 'api')).toMatchObject({ status: 2 });
});

test('a dim suggestion is an empty composer, and a stopped agent is explained as stopped', async () => {
  const lab = await openLab();
  const claude = recorder(lab, 'claude', showing('claude/idle--suggestion--120x40'));
  await lab.drover(['spawn', 'api'], { env: { PATH: claude.PATH } });
  expect(await lab.json('explain', 'api')).toMatchObject({ state: 'idle', resetsAt: null, screen: { composer: '' } });
  await lab.ok('stop', 'api');
  expect(await lab.json('explain', 'api')).toMatchObject({ state: 'stopped', screen: null });
});
