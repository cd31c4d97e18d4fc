import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { updateHost } from '../../src/store/hosts.ts';
import { pendingMessages } from '../../src/store/messages.ts';
import { openLab } from '../support/lab.ts';
import { seedAgent } from '../support/night.ts';

/** Runs a command from an install of its own, which `upgrade` removes. */
function start(lab, ...words) {
  const dist = join(lab.dir, 'install/dist');
  cpSync('dist', dist, { recursive: true, filter: (path) => !path.endsWith('.map') });
  symlinkSync(realpathSync('node_modules'), join(dist, '../node_modules'));
  const child = spawn(process.execPath, [join(dist, 'drover.js'), ...words], { env: lab.env });
  const closed = once(child, 'close');
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return { child, nextLine: async () => (await lines.next()).value, upgrade: () => rmSync(dist, { recursive: true }) };
}

test('the dashboard goes on serving its page and its report after an upgrade has removed its files', async () => {
  const lab = await openLab();
  const { nextLine, upgrade } = start(lab, 'web', '--port', '0');
  const url = new URL(await nextLine());
  upgrade();
  const headers = { authorization: `Bearer ${url.searchParams.get('token')}` };
  // The report goes through the scanner for secrets, which nothing has needed so far.
  for (const path of ['report', ...readdirSync('dist/web')])
    expect((await fetch(`${url.origin}/${path}`, { headers })).status, path).toBe(200);
});

test('a watcher of subagents goes on reporting after an upgrade has removed its files', async () => {
  const lab = await openLab();
  const registry = ['--state-dir', join(lab.dir, 'registry')];
  const { nextLine, upgrade } = start(lab, 'subagent', 'watch', '--interval', '0.1', ...registry);
  // It makes the folder as it starts, and has nothing to journal until there is a subagent.
  await expect.poll(() => readdirSync(lab.dir), { timeout: 30_000 }).toContain('registry');
  upgrade();
  await lab.ok('subagent', 'spawn', '--name', 'late', '--task', 'x', '--deadline-min', '0', ...registry);
  expect(await nextLine()).toBe('AGENT_OVERDUE late gen=1 task=x');
});

test('`send --wait` says why a message is not delivered after an upgrade has removed its files', async () => {
  const lab = await openLab();
  await updateHost(lab.db, lab.home.host, { mode: 'stopped' });
  await seedAgent(lab.db, 'a', { host: lab.home.host });
  const { child, upgrade } = start(lab, 'send', 'a', 'Hello', '--wait', '2s');
  const [said, closed] = [text(child.stderr), once(child, 'close')];
  await expect.poll(() => pendingMessages(lab.db, 'a'), { timeout: 30_000 }).toHaveLength(1);
  upgrade();
  expect([(await closed)[0], await said]).toEqual([4, expect.stringContaining('watchdog')]);
});
