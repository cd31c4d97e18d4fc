import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readIfExists } from '../../../src/system/files.ts';
import { identify, isAlive } from '../../../src/system/processes.ts';
import { signal } from '../../../src/system/run.ts';
import { openToKeys, paste, pressKeys } from '../../../src/system/tmux/keys.ts';
import { openSession, openWindow, reopenPane } from '../../../src/system/tmux/open.ts';
import { capturePane, listPanes, paneText } from '../../../src/system/tmux/panes.ts';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { awkwardText } from '../../support/fuzz.ts';
import { eventually } from '../../support/lab.ts';
import { scratch } from '../../support/scratch.ts';
import { sweepIfKilled } from '../../support/sweeper.ts';

const shell = (script: string, ...args: string[]) => ({ argv: ['/bin/sh', '-c', script, ...args], tag: 'ours' });

/** A private server with one pane, which writes what it is typed to `typed`. */
async function serve() {
  const dir = scratch();
  const tmux = new Tmux(join(dir, 'tmux'));
  onTestFinished(sweepIfKilled(dir));
  vi.stubEnv('HOME', dir).stubEnv('XDG_CONFIG_HOME', dir).stubEnv('DROVER_SANDBOX', `${dir}/`);
  const pane = await openSession(
    tmux,
    'main',
    'owner',
    shell('printf "\\033[48Hfooter\\033[H"; exec cat > "$0"', join(dir, 'typed')),
  );
  onTestFinished(async () => {
    tmux.watch.stop();
    await tmux.run(['kill-server']).catch(() => {});
    vi.unstubAllEnvs();
  });
  const events = { pulsed: vi.fn(), rang: vi.fn() };
  /** Keeps the watch going as the watchdog does, and returns once it is. */
  const watch = async () => {
    events.rang.mockImplementationOnce(() => tmux.watch.keep(50, events));
    tmux.watch.keep(50, events);
    await eventually(() => expect([events.rang.mock.calls.length, tmux.watch.pulse]).toEqual([1, expect.any(String)]));
  };
  const death = (id: string) =>
    eventually(async () => {
      // tmux can miss a child's end.
      signal(pane.serverPid, 'SIGCHLD');
      const found = (await listPanes(tmux))?.find((each) => each.id === id)?.death;
      expect(found?.status ?? found?.signal ?? null).not.toBeNull();
      return found;
    });
  return { tmux, pane, events, watch, death, typed: () => readIfExists(join(dir, 'typed')) };
}

test('any text reaches tmux as it is', async () => {
  const { tmux } = await serve();
  const texts = fc.sample(awkwardText, { seed: 2, numRuns: 20 });
  for (const text of [';', 'a\\;', '~', '$HOME', '#{pid}', '" ; display-message x', ...texts]) {
    const word = text.replaceAll('\0', '') || 'empty';
    for (const way of ['run', 'runPiped']) {
      const file = join(scratch(), 'buffer');
      await tmux[way](['set-buffer', '-b', 'text', '--', word], ['save-buffer', '-b', 'text', file]);
      expect(readIfExists(file)).toBe(word);
    }
  }
});

test.each(['run', 'runPiped', 'read'])(
  'a failure skips the rest of its unit, and each caller of %s gets its own answer',
  async (way) => {
    const { tmux } = await serve();
    const say = (text: string) => ['display-message', '-p', text];
    const answers = await Promise.allSettled([
      tmux[way](say('a'), say('b')),
      tmux[way](['kill-pane', '-t', '%99'], ['set-option', '-g', '@reached', 'yes']),
      tmux[way](['if-shell', '-F', '1', 'display-message -p c ; display-message -p d']),
    ]);
    expect(answers).toMatchObject([
      { value: 'a\nb\n' },
      { reason: { message: expect.stringContaining("can't find pane") } },
      { value: 'c\nd\n' },
    ]);
    expect(await tmux.run(say('[#{@reached}]'))).toBe('[]\n');
  },
);

test("keys reach only a live pane that is the caller's and can take them", async () => {
  const { tmux, pane, typed, death } = await serve();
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

test('a paste may be longer than the command line that tmux takes', async () => {
  const { tmux, pane, typed } = await serve();
  const text = `${'é'.repeat(200)}\n`.repeat(100);
  expect(await paste(tmux, pane, text)).toBe(true);
  await eventually(() => expect(typed()).toBe(text));
});

test('many panes that are read at once each give their own screen and title', async () => {
  const { tmux, pane } = await serve();
  const { id } = await openSession(tmux, 'a|b', 'owner', shell('printf %s "$0"; exec cat', '%1|x|1'));
  await eventually(async () => expect(await paneText(tmux, id)).toBe('%1|x|1'));
  await tmux.run(['select-pane', '-t', id, '-T', 'x|y']);
  const [frame, panes, ...texts] = await Promise.all([
    capturePane(tmux, id),
    listPanes(tmux),
    ...Array.from({ length: 300 }, (_, history) => paneText(tmux, history % 2 ? id : pane.id, history)),
  ]);
  expect(frame).toMatchObject({ title: 'x|y', width: 160, cursor: { x: 6, y: 0 } });
  expect(panes).toMatchObject([{ id, session: 'a|b', attached: false }, { id: pane.id }]);
  expect(texts.map((text) => text.trim())).toEqual(texts.map((_, history) => (history % 2 ? '%1|x|1' : 'footer')));
});

test('a new window is as large as a new session, and neither is pinned to that size', async () => {
  const { tmux, pane } = await serve();
  await openWindow(tmux, pane.sessionId, 'second', shell('exec cat'));
  const format = '#{window_name} #{pane_width}x#{pane_height} #{window-size}';
  expect(await tmux.run(['list-windows', '-t', pane.sessionId, '-F', format])).toBe(
    'main 160x48 latest\nsecond 160x48 latest\n',
  );
});

test('a death is announced with its status, and only a dead pane is reopened', async () => {
  const { tmux, events, watch, death } = await serve();
  const pane = await openSession(tmux, 'brief', 'owner', shell('read line; exit 7'));
  expect(await reopenPane(tmux, pane, shell('exec cat'))).toBeNull();
  await watch();
  await pressKeys(tmux, pane, 'Enter');
  expect(await death(pane.id)).toEqual({ status: 7, signal: null });
  await eventually(() => expect(events.rang).toHaveBeenCalledTimes(2));
  expect(await reopenPane(tmux, { ...pane, tag: 'theirs' }, shell('exec cat'))).toBeNull();
  expect(await reopenPane(tmux, pane, shell('exec cat'))).toMatchObject({ id: pane.id, death: null });
});

test('the pulse changes when a pane prints, and goes on from one client to the next', async () => {
  const { tmux, pane, events } = await serve();
  await tmux.run(['set-hook', '-g', 'after-display-message', 'set-option -ga @beats x']);
  tmux.watch.keep(1, events);
  const beats = () => execFileSync('tmux', ['-S', tmux.socket, 'show-options', '-gv', '@beats']).length;
  await eventually(() => expect(beats()).toBeGreaterThan(60));
  const before = tmux.watch.pulse;
  expect(before).not.toBeNull();
  await eventually(async () => {
    await pressKeys(tmux, pane, 'x');
    expect([before, null]).not.toContain(tmux.watch.pulse);
  });
});

test.each([
  ['kill-server', false],
  ['SIGTERM', false],
  ['SIGKILL', true],
  ['SIGSEGV', true],
])('a watched server that ends by %s has crashed: %s, and is not started again', async (how, crashed) => {
  const { tmux, pane, events, watch } = await serve();
  await watch();
  const server = identify(pane.serverPid);
  if (how === 'kill-server') await tmux.run([how]).catch(() => {});
  else process.kill(pane.serverPid, how);
  // Clients that come while it closes are turned away, and must not take that for a crash.
  await eventually(() => {
    tmux.watch.keep(50, events);
    expect(isAlive(server)).toBe(false);
  });
  expect([await tmux.watch.sawCrash(pane.serverPid), await listPanes(tmux)]).toEqual([crashed, null]);
});

test('with no server there are no panes, and asking makes none', async () => {
  const tmux = new Tmux(join(scratch(), 'tmux'));
  expect([await listPanes(tmux), existsSync(tmux.socket)]).toEqual([null, false]);
});
