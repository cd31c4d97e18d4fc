import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { recorder, screenFile, showing } from './helpers.ts';

test('a saved screen is read as of the time when it was seen', async () => {
  const lab = await openQuickLab();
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
  expect(await lab.apart.ok(...saved)).toMatch(/^state: +capped\nrule: +\S+\n.*evidence: .*limit/s);
  expect(await lab.run(...saved, '--at', 'last night')).toMatchObject({ status: 2 });
  expect(await lab.run(...saved, 'api')).toMatchObject({ status: 2 });
});

test('a dim suggestion is an empty composer, and a stopped agent is explained as stopped', async () => {
  const lab = await openQuickLab();
  const claude = recorder(lab, 'claude', showing('claude/idle--suggestion--120x40'));
  await lab.drover(['spawn', 'api'], { env: { PATH: claude.PATH } });
  expect(await lab.json('explain', 'api')).toMatchObject({
    state: 'idle',
    resetsAt: null,
    screen: { composer: '' },
    next: null,
  });
  await lab.ok('stop', 'api');
  expect(await lab.json('explain', 'api')).toMatchObject({ state: 'stopped', screen: null });
});

test('it says what the watchdog would do next, and does none of it', async () => {
  const lab = await openQuickLab();
  await lab.spawn('api', '--prompt', 'HANG now', '--on-stall', 'recover', '--stall', '1h');
  await lab.reaches('api', 'working');
  const { next } = await lab.json('explain', 'api');
  expect(next.steps).toContain('interrupt its turn');
  expect(Date.parse(next.at) - Date.now()).toBeGreaterThan(30 * 60_000);

  await lab.ok('watchdog', 'stop');
  await lab.db.updateTable('hosts').set({ mode: 'on' }).execute();
  await lab.kill('api');
  await eventually(async () =>
    expect(await lab.ok('explain', 'api')).toMatch(/exited.*SIGKILL.*now, launch it again/s),
  );
  expect(await getAgent(lab.db, 'api')).toMatchObject({ generation: 1, state: 'working' });
});
