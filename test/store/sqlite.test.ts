import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { getHost, updateHost } from '../../src/store/hosts.ts';
import { storePath } from '../../src/store/open-sqlite.ts';
import { tryLock } from '../../src/store/sqlite.ts';
import { lockWaitMs } from '../../src/store/sqlite-driver.ts';
import { atomically } from '../../src/store/transaction.ts';
import { processTable } from '../../src/system/process-table.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { scratch } from '../support/scratch.ts';
import { newHome, testStore } from './contract.ts';
import { testRetention } from './retention.ts';

testStore(async () => ({}));
testRetention(async () => ({}));

test.each([
  ['is no database', () => Buffer.from('These are my notes.\n'.repeat(300))],
  ['is cut short', (whole: Buffer) => whole.subarray(0, 6000)],
  ['has a ruined first page', (whole: Buffer) => whole.fill(0xff, 100, 4096)],
])('a store that %s is reported and not overwritten', async (_, damage) => {
  const sound = newHome();
  await sql`pragma wal_checkpoint(truncate)`.execute(await sound.open());
  expect(statSync(storePath(sound.home.dir)).mode & 0o777).toBe(0o600);
  const damaged = damage(readFileSync(storePath(sound.home.dir)));
  const { home, open } = newHome();
  const path = storePath(home.dir);
  writeFileSync(path, damaged);

  await expect(open()).rejects.toThrow(`cannot open the store ${path}`);
  expect(readFileSync(path).equals(damaged)).toBe(true);
});

test('the PostgreSQL driver is loaded only for a shared store', () => {
  const loadsDriver = (extra: Record<string, string>) => {
    const { env } = newHome(extra);
    // The driver is in the bundle, but it alone needs Node's dns module as it loads.
    const spy = join(env.HOME, 'spy.cjs');
    writeFileSync(spy, "process.on('exit', () => console.log(process.moduleLoadList.includes('NativeModule dns')))");
    return JSON.parse(spawnSync(process.execPath, ['--require', spy, ENTRY, 'log'], { env, encoding: 'utf8' }).stdout);
  };
  expect(loadsDriver({})).toBe(false);
  expect(loadsDriver({ DROVER_DATABASE_URL: 'not a URL' })).toBe(true);
});

test('a lock has one holder at a time, and one that is killed holds nothing', async () => {
  const path = join(scratch(), 'new/a.lock');
  const unlock = tryLock(path);
  expect(tryLock(path)).toBeNull();
  unlock();

  const hold = `(file = new (require('@photostructure/sqlite').DatabaseSync)(process.argv[1])).exec('begin immediate')`;
  const holder = spawn(process.execPath, ['-e', `${hold}; console.log('held'); process.stdin.resume()`, path]);
  await once(holder.stdout, 'data');
  const whileHeld = tryLock(path);
  holder.kill('SIGKILL');
  await once(holder, 'exit');
  expect(whileHeld).toBeNull();
  expect(tryLock(path)).not.toThrow();
});

test('Ctrl-Z stops a writer only once it has let go of the store', async () => {
  const { env, home, open } = newHome();
  const db = await open();
  const count = async () => (await getHost(db, 'counter')).heartbeatAt ?? 0;
  // The system stops a process at Ctrl-Z only if it is a shell's job.
  const job = 'set -m; "$0" --import tsx test/store/writer.ts 1e9 >/dev/null & echo $!; read -r';
  const shell = spawn('/bin/bash', ['-c', job, process.execPath], { env, detached: true });
  const pid = Number(String((await once(shell.stdout, 'data'))[0]));
  onTestFinished(() => {
    process.kill(pid, 'SIGKILL');
    shell.stdin.end();
  });
  for (let round = 0; round < 4; round++) {
    const before = await count();
    await eventually(async () => expect(await count()).toBeGreaterThan(before));
    // One that comes in the instant in which the writer stops listening for it is lost, so it is pressed again.
    await eventually(() => {
      if (processTable.one(pid)?.suspended) return;
      process.kill(pid, 'SIGTSTP');
      expect.fail('it has not stopped');
    });
    expect(tryLock(storePath(home.dir))).not.toThrow();
    process.kill(pid, 'SIGCONT');
  }
});

test('while a write waits for the lock, its process goes on and can read', async () => {
  const { home, open } = newHome();
  const db = await open();
  const other = new DatabaseSync(storePath(home.dir));
  other.exec('begin immediate');
  const writes = [
    updateHost(db, 'here', { held: true }),
    atomically(db, (tx) => updateHost(tx, 'here', { heartbeatAt: 7 })),
  ];
  await new Promise(setImmediate);
  expect(await getHost(db, 'here')).toMatchObject({ held: false, heartbeatAt: null });
  other.close();
  await Promise.all(writes);
  expect(await getHost(db, 'here')).toMatchObject({ held: true, heartbeatAt: 7 });
});

test('writes that wait for the lock are made in the order in which they came', async () => {
  const { home, open } = newHome();
  const db = await open();
  const other = new DatabaseSync(storePath(home.dir));
  other.exec('begin immediate');
  const made: number[] = [];
  const writes = Array.from({ length: 200 }, (_, n) => atomically(db, async () => made.push(n)));
  await eventually(() => expect(lockWaitMs()).toBeGreaterThan(100));
  other.close();
  await Promise.all(writes);
  expect(made).toEqual([...writes.keys()]);
  expect(lockWaitMs()).toBe(0);
});
