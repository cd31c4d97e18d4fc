import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { storePath } from '../../src/store/open-sqlite.ts';
import { tryLock } from '../../src/store/sqlite.ts';
import { readIfExists } from '../../src/system/files.ts';
import { processTable, USES_PS } from '../../src/system/process-table.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { storeAgent } from '../store/contract.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

const SQLITE = `require(${JSON.stringify(createRequire(import.meta.url).resolve('@photostructure/sqlite'))})`;

const isStopped = (pid: number) => processTable.one(pid)?.suspended;

test.skipIf(USES_PS)('a command that gets SIGSTOP in mid-write finishes that write, and stops again', async () => {
  const lab = await openQuickLab();
  await lab.spawn('a');
  // A message gets its id inside the transaction that stores it.
  const stopper = lab.write(
    '../stop.cjs',
    `const id = crypto.randomUUID();
    crypto.randomUUID = () => process.kill(process.pid, 'SIGSTOP') && id;`,
  );
  // The system stops a process at Ctrl-Z only if it is a shell's job.
  const job = 'set -m; "$0" --require="$1" "$2" send a SAY:hello >/dev/null & echo $!; read -r';
  const shell = spawn('/bin/bash', ['-c', job, process.execPath, stopper, ENTRY], { env: lab.env, detached: true });
  onTestFinished(() => void shell.stdin.end());
  const pid = Number(String((await once(shell.stdout, 'data'))[0]));
  await eventually(() => expect(isStopped(pid)).toBe(true));

  await lab.kill('a');
  await lab.reaches('a', 'idle', 2);
  await eventually(() => expect(lab.timesHeard('SAY:hello')).toBe(1));
  expect(isStopped(pid)).toBe(true);
});

test('report and usage answer while the store is locked, and say what they may lack', async () => {
  const lab = await openQuickLab();
  // That its use cannot be counted is yet to be stored.
  await storeAgent(lab.db, 'a', { host: lab.home.host, provider: 'none', wanted: 'stopped', state: 'stopped' });
  const unlock = tryLock(storePath(lab.home.dir));
  onTestFinished(() => unlock?.());
  expect(await lab.json('usage')).toMatchObject({ locked: true });
  expect(await lab.run('report')).toMatchObject({ status: 0, stderr: expect.stringContaining('locked') });
});

test('another program that keeps the store locked is named and left alone, and nothing is held against an agent', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab({ timings: { tick: '5s' }, config: { notify: { command: 'cat >> notices' } } });
  await Promise.all([lab.spawn('killed'), lab.spawn('typed')]);
  const watchdog = await lab.watchdog();
  // It leaves the heartbeat as old as a long wait would.
  const program = `const file = new (${SQLITE}.DatabaseSync)(process.argv[1], { timeout: 30000 });
    file.exec('update hosts set heartbeatAt = 1; begin immediate');
    process.kill(process.pid, 'SIGSTOP');
    file.close();`;
  const holder = spawn(process.execPath, ['-e', program, storePath(lab.home.dir)], { env: lab.env });
  const pid = holder.pid as number;
  await eventually(() => expect(isStopped(pid)).toBe(true));

  // The watchdog sees a draft, and waits to store that. By the time it can, the draft is gone.
  const pane = (await getAgent(lab.db, 'typed')).placement?.pane ?? '';
  lab.tmux('send-keys', '-t', pane, '-l', 'half');
  await lab.kill('killed');
  const notices = () => readIfExists(join(lab.home.dir, 'notices')) ?? '';
  await eventually(() => expect(notices()).toContain('store-locked'));
  lab.tmux('send-keys', '-t', pane, 'BSpace', 'BSpace', 'BSpace', 'BSpace');
  await eventually(async () => expect(await lab.screen('typed')).not.toContain('half'));

  const status = await lab.json('status');
  expect(status.watchdog).toMatchObject({ running: true, locked: true });
  expect(status.watchdog.warning).toContain(USES_PS ? 'another process' : `(pid ${pid}, stopped)`);
  expect(status.agents).toMatchObject([{ state: 'exited' }, { state: 'idle' }]);
  expect(await lab.json('inbox', 'typed')).toEqual([]);
  expect(isStopped(pid)).toBe(true);

  const before = (await lab.journal()).at(-1)?.seq;
  const starting = lab.json('watchdog', 'start');
  holder.kill('SIGCONT');
  expect((await starting).pid).toBe(watchdog);
  await lab.reaches('killed', 'idle', 2);
  expect(await lab.journal({ agent: 'typed', afterSeq: before })).toEqual([]);
  const own = (await lab.journal({ afterSeq: before })).filter(({ agent }) => agent === null);
  expect(own).toMatchObject([{ event: 'gap' }]);
  expect((await lab.json('status')).watchdog).toMatchObject({ warning: null });
  expect(
    notices()
      .trim()
      .split('\n')
      .filter((line) => line.includes('store-locked')),
  ).toHaveLength(1);
});
