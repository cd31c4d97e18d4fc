import { expect, onTestFinished, test } from 'vitest';
import { updateHost } from '../../src/store/hosts.ts';
import { openStore } from '../../src/store/open.ts';
import { WorldReader } from '../../src/watchdog/world.ts';
import { openLab } from '../support/lab.ts';

test("the world is read again after any write but the watchdog's own heartbeat", async () => {
  const { db, home, env } = await openLab();
  const other = await openStore(home, env);
  onTestFinished(() => other.destroy());
  const reader = new WorldReader(db, home.host);
  const first = await reader.read();
  await reader.beat(1234);
  expect(await reader.read()).toBe(first);
  expect(first.host.heartbeatAt).toBe(1234);

  await updateHost(other, home.host, { held: true });
  await reader.beat(2345);
  expect((await reader.read()).host.held).toBe(true);
  await updateHost(db, home.host, { held: false });
  await reader.beat(3456);
  expect((await reader.read()).host.held).toBe(false);
});
