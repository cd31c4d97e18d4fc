import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { readIfExists } from '../../../src/system/files.ts';
import { signal } from '../../../src/system/run.ts';
import { openToKeys, paste, pressKeys } from '../../../src/system/tmux/keys.ts';
import { openSession, openWindow, reopenPane } from '../../../src/system/tmux/open.ts';
import { capturePane, listPanes, paneText } from '../../../src/system/tmux/panes.ts';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { runOnce } from '../../../src/system/tmux/transport.ts';
import { awkwardText } from '../../support/fuzz.ts';
import { eventually } from '../../support/lab.ts';
import { scratch } from '../../support/scratch.ts';

const shell = (script: string, ...args: string[]) => ({ argv: ['/bin/sh', '-c', script, ...args], tag: 'ours' });

/** A private server with one pane, which writes what it is typed to `typed`. */
async function serve(connected: boolean) {
  const dir = scratch();
  const tmux = new Tmux(join(dir, 'tmux'));
  vi.stubEnv('HOME', dir).stubEnv('XDG_CONFIG_HOME', dir);
  const pane = await openSession(
    tmux,
    'main',
    'owner',
    shell('printf "\\033[48Hfooter\\033[H"; exec cat > "$0"', join(dir, 'typed')),
  );
  onTestFinished(async () => {
    tmux.disconnect();
    await tmux.run(['kill-server']).catch(() => {});
    vi.unstubAllEnvs();
  });
  const events = { changed: vi.fn(), crashed: vi.fn() };
  if (connected) await tmux.connect(events);
  expect(tmux.connected).toBe(connected);
  const death = (id: string) =>
    eventually(async () => {
      // tmux can miss a child's end.
      signal(pane.serverPid, 'SIGCHLD');
      const found = (await listPanes(tmux))?.find((each) => each.id === id)?.death;
      expect(found?.status ?? found?.signal ?? null).not.toBeNull();
      return found;
    });
  return { tmux, pane, events, death, typed: () => readIfExists(join(dir, 'typed')) };
}

describe.each([
  ['a client for each command', false],
  ['a control connection', true],
])('through %s', (_, connected) => {
  test('any text reaches tmux as it is', async () => {
    const { tmux } = await serve(connected);
    const texts = fc.sample(awkwardText, { seed: 2, numRuns: connected ? 100 : 20 });
    for (const text of [';', 'a\\;', '~', '$HOME', '#{pid}', '" ; display-message x', ...texts]) {
      const word = text.replaceAll('\0', '') || 'empty';
      const file = join(scratch(), 'buffer');
      await tmux.run(['set-buffer', '-b', 'text', '--', word], ['save-buffer', '-b', 'text', file]);
      expect(readIfExists(file)).toBe(word);
    }
  });

  test('a failure skips the rest of its unit, and each caller gets its own answer', async () => {
    const { tmux } = await serve(connected);
    const say = (text: string) => ['display-message', '-p', text];
    const answers = await Promise.allSettled([
      tmux.run(say('a'), say('b')),
      tmux.run(['kill-pane', '-t', '%99'], ['set-option', '-g', '@reached', 'yes']),
      tmux.run(['if-shell', '-F', '1', 'display-message -p c ; display-message -p d']),
    ]);
    expect(answers).toMatchObject([
      { value: 'a\nb\n' },
      { reason: { message: expect.stringContaining("can't find pane") } },
      { value: 'c\nd\n' },
    ]);
    expect(await tmux.run(say('[#{@reached}]'))).toBe('[]\n');
  });

  test("keys reach only a live pane that is the caller's and can take them", async () => {
    const { tmux, pane, typed, death } = await serve(connected);
    expect(await paste(tmux, { ...pane, tag: 'theirs' }, 'other tag')).toBe(false);
    expect(await paste(tmux, { ...pane, pid: pane.pid + 1 }, 'other process')).toBe(false);
    await tmux.run(['copy-mode', '-t', pane.id]);
    expect(await pressKeys(tmux, pane, 'q')).toBe(false);
    await openToKeys(tmux, { ...pane, inMode: true });
    expect([await paste(tmux, pane, 'héllo'), await pressKeys(tmux, pane, 'Enter')]).toEqual([true, true]);
    await eventually(() => expect(typed()).toBe('héllo\n'));

    process.kill(pane.pid, 'SIGKILL');
    expect(await death(pane.id)).toEqual({ status: null, signal: expect.stringMatching(/^(9|kill)$/i) });
    expect(await paste(tmux, pane, 'dead')).toBe(false);
    expect(await tmux.run(['list-buffers'])).toBe('');
  });
});

test('a screen that imitates the protocol is only text', async () => {
  const { tmux, events } = await serve(true);
  const words = ['%begin', '%end', '%error', '%exit', '%session-changed', '1', '0', '$0', 'unexpectedly', '%1|x|1'];
  const line = fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 4 }).map((each) => each.join(' '));
  const screen = [...fc.sample(line, { seed: 3, numRuns: 40 }), '%exit server exited unexpectedly'].join('\n');
  const { id } = await openSession(tmux, 'a|b', 'owner', shell('printf %s "$0"; exec cat', screen));
  await eventually(async () => expect(await paneText(tmux, id)).toBe(screen));
  await tmux.run(['select-pane', '-t', id, '-T', 'x|y']);
  expect(await capturePane(tmux, id)).toMatchObject({ title: 'x|y', width: 160, cursor: { x: 32, y: 40 } });
  expect(await listPanes(tmux)).toContainEqual(expect.objectContaining({ id, session: 'a|b', attached: false }));
  expect([tmux.connected, events.crashed.mock.calls]).toEqual([true, []]);
});

test('a new window is as large as a new session, and neither is pinned to that size', async () => {
  const { tmux, pane } = await serve(true);
  await openWindow(tmux, pane.sessionId, 'second', shell('exec cat'));
  const format = '#{window_name} #{pane_width}x#{pane_height} #{window-size}';
  expect(await tmux.run(['list-windows', '-t', pane.sessionId, '-F', format])).toBe(
    'main 160x48 latest\nsecond 160x48 latest\n',
  );
});

test('a death is announced with its status, and only a dead pane is reopened', async () => {
  const { tmux, events, death } = await serve(true);
  const pane = await openSession(tmux, 'brief', 'owner', shell('read line; exit 7'));
  await expect(reopenPane(tmux, pane.id, shell('exec cat'))).rejects.toThrow('still active');
  events.changed.mockClear();
  await pressKeys(tmux, pane, 'Enter');
  expect(await death(pane.id)).toEqual({ status: 7, signal: null });
  await eventually(() => expect(events.changed).toHaveBeenCalled());
  expect(await reopenPane(tmux, pane.id, shell('exec cat'))).toMatchObject({ id: pane.id, death: null });
});

test.each([
  ['closed', false],
  ['killed', true],
])('a server that is %s ends the connection, and is not started again', async (_, crashed) => {
  const { tmux, pane, events } = await serve(true);
  if (crashed) process.kill(pane.serverPid, 'SIGKILL');
  else await runOnce(tmux.socket, [['kill-server']]).catch(() => {});
  await eventually(async () => expect([tmux.connected, await listPanes(tmux)]).toEqual([false, null]));
  expect(events.crashed).toHaveBeenCalledTimes(Number(crashed));
  await expect(tmux.connect(events)).rejects.toThrow('no tmux server is running');
  expect([tmux.connected, await listPanes(tmux)]).toEqual([false, null]);
});

test('closing a connection fails its waiting requests, and takes its session away', async () => {
  const { tmux } = await serve(true);
  const waiting = tmux.run(['display-message', '-p', 'late']);
  tmux.disconnect();
  await expect(waiting).rejects.toThrow('the connection closed');
  await eventually(async () => expect((await listPanes(tmux))?.map(({ session }) => session)).toEqual(['main']));
});

test('a connection has its session before its first request is run', async () => {
  // Only a client that is short of processor time is overtaken by its input.
  const comeAndGo = async () => {
    const { tmux, events } = await serve(false);
    for (let round = 0; round < 25; round++) {
      await tmux.connect(events);
      expect(await tmux.run(['display-message', '-p', '#{client_session}'])).toMatch(/^_drover-/);
      tmux.disconnect();
      await eventually(async () =>
        expect(await tmux.run(['list-clients'], ['list-sessions'])).not.toContain('_drover'),
      );
    }
  };
  await Promise.all([1, 2, 3, 4].map(comeAndGo));
});

test('with no server there are no panes, and asking makes none', async () => {
  const tmux = new Tmux(join(scratch(), 'tmux'));
  expect([await listPanes(tmux), existsSync(tmux.socket)]).toEqual([null, false]);
});
