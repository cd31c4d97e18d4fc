import { cpSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { processTable } from '../../src/system/process-table.ts';
import { findByVariable } from '../../src/system/processes.ts';
import { run } from '../../src/system/run.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('there is one watchdog: through a race to start, kill -9, an upgrade and a stop', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  const watchdogs = () =>
    findByVariable(`DROVER_HOME=${lab.home.dir}`).filter(
      ({ pid }) => processTable.argv(pid).slice(-2).join() === 'watchdog,run',
    );
  await Promise.all([lab.apart.spawn('a'), lab.apart.ok('watchdog', 'start'), lab.apart.ok('watchdog', 'start')]);
  const first = await lab.watchdog();
  await eventually(() => expect(watchdogs()).toMatchObject([{ pid: first }]));
  expect((await lab.apart.run('watchdog', 'run')).status).toBe(3);

  process.kill(first, 'SIGKILL');
  await eventually(async () => expect(await lab.watchdog()).not.toBe(first));

  const newer = join(lab.dir, 'newer/dist');
  cpSync(dirname(ENTRY), newer, { recursive: true });
  lab.write('../newer/package.json', '{"type":"module"}');
  symlinkSync(join(dirname(ENTRY), '../node_modules'), join(newer, '../node_modules'));
  await run(process.execPath, [join(newer, 'drover.js'), 'send', 'a', 'SAY:after the upgrade'], { env: lab.env });
  await eventually(async () => expect(processTable.argv(await lab.watchdog())).toContain(join(newer, 'drover.js')));
  await eventually(() => expect(lab.timesHeard('after the upgrade')).toBe(1));

  await lab.ok('watchdog', 'stop');
  await lab.ok('send', 'a', 'SAY:while it is stopped');
  await eventually(() => expect(watchdogs()).toEqual([]));
  expect(await lab.json('status')).toMatchObject({
    watchdog: { running: false, pid: null, warning: expect.stringContaining('stopped') },
    agents: [{ state: 'idle', generation: 1, queued: 1 }],
  });
  await lab.ok('watchdog', 'start');
  await eventually(() => expect(lab.timesHeard('while it is stopped')).toBe(1));
});

test('a frozen watchdog is reported, and replaced by start; a wrong config does not end it', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  await lab.spawn('a');
  const frozen = await lab.watchdog();
  // Frozen inside a transaction, it would keep the store locked.
  await lab.db.transaction().execute(async (tx) => {
    process.kill(frozen, 'SIGSTOP');
    await tx
      .updateTable('hosts')
      .set({ heartbeatAt: Date.now() - 3_600_000 })
      .execute();
  });
  expect((await lab.json('status')).watchdog.warning).toMatch(/heartbeat is 1h.* old/);

  expect((await lab.json('watchdog', 'start')).pid).not.toBe(frozen);
  expect((await lab.journalled('gap')).text).toMatch(/nothing was watching for 1h/);

  lab.write(lab.env.DROVER_CONFIG ?? '', 'timings: [');
  await lab.journalled('bad-config');
  expect(await lab.watchdog()).not.toBe(frozen);
});

test('under a hold or observe-only nothing is typed or restarted, and afterwards it all happens', async () => {
  const lab = await openQuickLab();
  await Promise.all([lab.spawn('a'), lab.spawn('b')]);
  await lab.ok('hold');
  await lab.ok('send', 'b', 'SAY:held back');
  await lab.kill('a');
  await lab.reaches('a', 'exited', 1);
  expect((await lab.drover(['release'], { env: { DROVER_AGENT: 'b' } })).status).toBe(3);

  await lab.ok('watchdog', 'start', '--observe-only');
  await lab.ok('release');
  expect((await lab.journalled('would', 'a')).text).toBe('it would restart it');
  expect((await lab.journalled('would', 'b')).text).toBe('it would type its mail');
  expect(await getAgent(lab.db, 'a')).toMatchObject({
    generation: 1,
    history: expect.not.objectContaining({ restarts: expect.anything() }),
  });
  expect(lab.model.requests).toEqual([]);

  await lab.ok('watchdog', 'start');
  await lab.reaches('a', 'idle', 2);
  await eventually(() => expect(lab.timesHeard('held back')).toBe(1));
  expect((await lab.journal()).filter(({ event }) => event === 'would')).toHaveLength(2);
});
