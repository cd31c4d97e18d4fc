import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderRisks, macRisks } from '../../src/setup/macos.ts';
import { writeWhole } from '../../src/system/files.ts';
import { withHiddenParents } from '../../src/system/processes.ts';
import { run } from '../../src/system/run.ts';
import { defineService } from '../../src/watchdog/service/definition.ts';
import { replaceService } from '../../src/watchdog/service/manager.ts';
import { scratch } from '../support/scratch.ts';
import { sweepIfKilled } from '../support/sweeper.ts';

/** A home with stand-ins for macOS's programs. */
function mac(programs: Record<string, string>) {
  const dir = scratch();
  for (const [name, body] of Object.entries(programs))
    writeWhole(join(dir, 'bin', name), `#!/bin/sh\n${body}\n`, 0o755);
  const home = { dir: join(dir, 'drover'), id: 'abcd1234', host: 'mac' };
  const env = { HOME: dir, PATH: `${dir}/bin:${process.env.PATH}`, DROVER_HOME: home.dir, DROVER_SANDBOX: `${dir}/` };
  const socket = join(dir, 'tmux');
  const risks = (folders: string[], more = {}) =>
    macRisks(home, socket, folders, { ...env, ...more }, 'darwin').map(({ name }) => name);
  return { dir, env, socket, risks, service: defineService(home, env, 'darwin') };
}

test("the Keychain is tried from the tmux server's login, or from this one if there is no server", async () => {
  const { dir, env, socket, risks } = mac({ security: 'exit "$STATUS"' });
  expect(['0', '36', '50'].map((STATUS) => risks([], { STATUS }))).toEqual([[], ['keychain'], []]);

  const tmux = (...args: string[]) => run('tmux', ['-S', socket, ...args], { env: { ...env, STATUS: '36' } });
  onTestFinished(sweepIfKilled(dir));
  onTestFinished(async () => void (await tmux('kill-server')));
  await tmux('new-session', '-d', 'cat', '-');
  expect(risks([], { STATUS: '0' })).toEqual(['keychain']);
  expect(risks([], { CLAUDE_CODE_OAUTH_TOKEN: 'dummy' })).toEqual([]);
  await tmux('set-environment', '-g', 'STATUS', '0');
  expect(risks([], { STATUS: '36' })).toEqual([]);
});

test('a project in a protected folder is a risk once the service is installed', () => {
  const { dir, risks, service } = mac({ security: 'true', launchctl: 'true' });
  writeWhole(join(dir, 'Desktop/app/file'), '');
  symlinkSync(join(dir, 'Desktop/app'), join(dir, 'link'));
  const atRisk = () =>
    ['documents/app', 'link', 'Downloads', 'Documents-old', 'src'].filter(
      (each) => risks([join(dir, each)]).length > 0,
    );
  expect(atRisk()).toEqual([]);
  writeWhole(service.path, service.content);
  expect(atRisk()).toEqual(['documents/app', 'link', 'Downloads']);
  expect(risks(['/Volumes/work/app'])).toEqual(['folders']);
  const home = { dir: join(dir, 'Documents/state'), id: 'abcd1234', host: 'mac' };
  expect(folderRisks(home, [], { HOME: dir })).toMatchObject([{ remedy: expect.stringContaining("drover's home") }]);
});

test('a service that is installed and not loaded is a risk', () => {
  const { risks, service } = mac({ security: 'true', launchctl: 'exit "$STATUS"' });
  expect(risks([], { STATUS: '113' })).toEqual([]);
  writeWhole(service.path, service.content);
  expect(['0', '113'].map((STATUS) => risks([], { STATUS }))).toEqual([[], ['service']]);
});

test('a service is loaded only when the last one has left, and that one is put back after a failure', async () => {
  // After `bootout`, this launchd keeps the service until it has been asked about it twice.
  const launchctl = `cd "$(dirname "$0")/.."
case $1 in
  bootout) test -e loaded && touch leaving1 leaving2 ;;
  print) test -e loaded && { rm leaving1 || { rm leaving2 && rm loaded; } || true; } ;;
  bootstrap) if test -e loaded || grep -q broken "$3"; then echo 'Bootstrap failed: 5' >&2; exit 5; fi; cp "$3" loaded ;;
esac`;
  const { dir, env, service } = mac({ launchctl });
  vi.stubEnv('PATH', env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  const state = () => [join(dir, 'loaded'), service.path].map((path) => readFileSync(path, 'utf8'));
  await replaceService({ ...service, content: 'first' });
  await replaceService({ ...service, content: 'second' });
  expect(state()).toEqual(['second', 'second']);
  await expect(replaceService({ ...service, content: 'broken' })).rejects.toThrow('Bootstrap failed: 5');
  expect(state()).toEqual(['second', 'second']);
});

test.each([
  ['is hidden, in its group', {}, [], [30, 20, 10]],
  ['shows that it has no mark', {}, [20], [30]],
  ['has a terminal', { foreground: 10 }, [], [30]],
  ['is in another group', { group: 20 }, [], [30]],
])("a marked process's parent that %s", (_, parent, readable, found) => {
  const table = [
    { pid: 1, parent: 0 },
    { pid: 10, parent: 1 },
    { pid: 20, parent: 10, ...parent },
    { pid: 30, parent: 20 },
  ].map((each) => ({ group: 10, foreground: 0, ...each }));
  expect(withHiddenParents([30], new Set([30, ...readable]), table)).toEqual(found);
});
