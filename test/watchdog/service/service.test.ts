import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processTable } from '../../../src/system/process-table.ts';
import { defineService } from '../../../src/watchdog/service/definition.ts';
import { eventually } from '../../support/lab.ts';
import { mockServer } from '../../support/mock-server.ts';
import { openQuickLab } from '../../support/quick-lab.ts';
import { hasSystemdAnalyze, verifyUnit } from '../../support/systemd.ts';

test.runIf(hasSystemdAnalyze)(
  'systemd accepts the unit, whatever the home is called, and it holds no secret',
  async () => {
    const lab = await openQuickLab();
    const home = join(lab.dir, 'my 100%h $home');
    const env = { DROVER_HOME: home, SOME_API_KEY: 'canary' };
    const { name, path, content } = JSON.parse(
      (await lab.apart.drover(['watchdog', 'install', '--dry-run', '--json'], { env })).stdout,
    );
    expect([existsSync(path), content.includes('canary')]).toEqual([false, false]);
    const shim = lab.write(join(home, 'bin/drover'), '#!/bin/sh\n', 0o755);
    expect(verifyUnit(lab.write(`../units/${name}`, content), '--user')).toEqual([
      shim,
      'watchdog',
      'run',
      '--service',
    ]);
  },
);

test('the launchd agent runs the same command, with its paths escaped', () => {
  const home = { dir: '/Users/dev/R&D <1>', id: 'abcd1234', host: 'mac' };
  const { path, content } = defineService(home, { HOME: '/Users/dev', DROVER_HOME: home.dir }, 'darwin');
  expect(path).toBe('/Users/dev/Library/LaunchAgents/drover.watchdog-abcd1234.plist');
  expect(content).toContain(
    '<array><string>/Users/dev/R&#38;D &#60;1&#62;/bin/drover</string><string>watchdog</string><string>run</string><string>--service</string></array>',
  );
});

test.runIf(process.platform === 'linux')(
  'the service takes over from the watchdog, and hands back when removed',
  { tags: 'long' },
  async () => {
    const [outside, proxy] = [await mockServer(), await mockServer()];
    const lab = await openQuickLab({ config: { notify: { heartbeat: `${outside.url}/beat` } } });
    const HTTP_PROXY = proxy.url.replace('//', '//me:canary@');
    const env = { PATH: `${lab.dir}/bin:${lab.env.PATH}`, HTTP_PROXY, NO_PROXY: '' };
    const manager = (body: string) => lab.write('../bin/systemctl', `#!/bin/sh\n${body}\n`, 0o755);
    const serving = async () => processTable.argv(await lab.watchdog()).includes('--service');
    const { path } = await lab.json('watchdog', 'install', '--dry-run');
    await lab.spawn('api');

    manager('echo Failed to connect to bus >&2; exit 1');
    expect(await lab.drover(['watchdog', 'install'], { env })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('bus'),
    });
    expect(existsSync(path)).toBe(false);

    manager(`case $2 in
    restart) env -u HTTP_PROXY $(sed -n 's/^ExecStart=//p' ${path}) </dev/null >/dev/null 2>&1 & echo $! > ${lab.dir}/pid ;;
    disable) kill $(cat ${lab.dir}/pid) ;;
  esac`);
    expect(await lab.drover(['watchdog', 'install'], { env })).toMatchObject({ status: 0 });
    expect(await serving()).toBe(true);
    // It has the installer's proxy, though its file does not.
    await eventually(() => expect(proxy.requests[0]?.url).toBe(`${outside.url}/beat`));
    expect(lab.read(path)).not.toContain('canary');
    expect(await lab.drover(['watchdog', 'uninstall'], { env })).toMatchObject({ status: 0 });
    expect(existsSync(path)).toBe(false);
    await eventually(async () => expect(await serving()).toBe(false));
    await lab.reaches('api', 'idle', 1);
  },
);
