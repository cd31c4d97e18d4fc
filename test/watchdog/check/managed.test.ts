import { expect, test } from 'vitest';
import { openCell } from '../../support/cell.ts';
import { eventually } from '../../support/lab.ts';

test('a respawn brings a cell under the watchdog, which then does the waking and restarting', async () => {
  const cell = await openCell({ timings: { restartDelays: [] } });
  cell.write('../home/.config/swarph/cells/lab.yaml', `name: lab\nrole: lab\ncwd: ${cell.repo}\nprovider: scripted\n`);
  const check = (...flags: string[]) => cell.check(flags, { SWARPH_BIN: '' });
  expect(await check()).toMatchObject({ status: 2, decision: 'a2_respawn_tmux_missing' });
  await cell.reaches('lab', 'idle', 1);
  await cell.watchdog();
  const elsewhere = await cell.check([], { DROVER_HOME: cell.path('other') });
  expect(elsewhere).toMatchObject({ status: 0, decision: 'noop_managed_elsewhere' });

  // Its process is not named claude, and is alive all the same.
  expect(await check()).toMatchObject({ status: 1, managed: 'lab', process_alive: true });
  await cell.journalled('delivered', 'lab');
  await eventually(() => expect(cell.timesHeard('watchdog wake')).toBe(1));
  expect(await check('--liveness-cmd', 'false')).toMatchObject({ status: 0, decision: 'noop_stalled' });

  const { conversation } = await cell.reaches('lab', 'idle', 1);
  cell.tmux('kill-session', '-t', '=lab');
  await cell.reaches('lab', 'lost');
  expect(await check()).toMatchObject({ status: 2, decision: 'a2_respawn_process_dead' });
  expect(await cell.reaches('lab', 'idle', 2)).toMatchObject({ conversation });

  await cell.kill('lab');
  await cell.journalled('breaker', 'lab');
  await cell.reaches('lab', 'exited', 2);
  expect(await check()).toMatchObject({ status: 6, reason: expect.stringContaining('the watchdog gave up') });

  await cell.ok('stop', 'lab');
  expect(await check()).toMatchObject({ status: 0, decision: 'noop_stopped' });
  await cell.reaches('lab', 'stopped', 2);
});
