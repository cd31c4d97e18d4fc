import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { describeError } from '../../../src/system/errors.ts';
import { readIfExists, writeWhole } from '../../../src/system/files.ts';
import { signal } from '../../../src/system/run.ts';
import { openToKeys, paste } from '../../../src/system/tmux/keys.ts';
import { openSession, openWindow, reopenPane, tagPane } from '../../../src/system/tmux/open.ts';
import { listPanes, PANE_FORMAT, parsePanes } from '../../../src/system/tmux/panes.ts';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { eventually } from '../../support/lab.ts';
import { scratch } from '../../support/scratch.ts';
import { sweepIfKilled } from '../../support/sweeper.ts';

/** A private server that has yet to start, with these lines as its owner's config. */
function configured(...lines: string[]) {
  const dir = scratch();
  writeWhole(join(dir, '.tmux.conf'), `${lines.join('\n')}\n`);
  onTestFinished(sweepIfKilled(dir));
  vi.stubEnv('HOME', dir).stubEnv('XDG_CONFIG_HOME', dir).stubEnv('DROVER_SANDBOX', `${dir}/`);
  const tmux = new Tmux(join(dir, 'tmux'));
  onTestFinished(async () => {
    await tmux.run(['kill-server']).catch(() => {});
    vi.unstubAllEnvs();
  });
  const program = (tag: string, script = 'exec cat > "$0"') => ({
    argv: ['/bin/sh', '-c', script, join(dir, tag)],
    tag,
  });
  return { tmux, program, typed: (tag: string) => readIfExists(join(dir, tag)) };
}

test.each([
  'split-window -h cat',
  'split-window -hb cat ; swap-pane -D',
  'new-window cat',
  'rename-session mine ; rename-window mine',
  'split-window -d cat ; break-pane -d',
  'send-keys "source env" Enter',
  'run-shell "tmux split-window cat"',
  'run-shell "echo refused; exit 1" ; select-window -t nowhere',
])("the pane is the one that was made, and gets only its own keys, though the owner's hooks %s", async (command) => {
  const hooks = ['after-new-session', 'after-new-window'].map((hook) => `set-hook -g ${hook} '${command}'`);
  const failing = `set-hook -g after-paste-buffer 'run-shell "echo connection refused; exit 1"'`;
  const { tmux, program, typed } = configured('set -g base-index 3', 'set -g pane-base-index 1', failing, ...hooks);
  const first = await openSession(tmux, 'api', 'owner', program('first'));
  const second = await openWindow(tmux, first.sessionId, 'api', program('second'));
  for (const pane of [first, second]) {
    // Some versions show a hook's output in the pane, in a mode that swallows keys.
    await openToKeys(tmux, { ...pane, inMode: true });
    expect(await paste(tmux, pane, `for ${pane.tag}\n`)).toBe(true);
    await eventually(() => expect(typed(pane.tag)).toBe(`for ${pane.tag}\n`));
  }
  const tagged = (await listPanes(tmux)).filter(({ tag }) => tag !== '');
  expect(tagged.map(({ tag, sessionOwner }) => `${tag} ${sessionOwner}`).sort()).toEqual([
    'first owner',
    'second owner',
  ]);
});

test('a dead pane keeps the pid of its last program, which tmux after 3.7 forgets', async () => {
  const { tmux, program } = configured('set -g remain-on-exit on');
  // Older versions are made to forget it too.
  const format = PANE_FORMAT.replaceAll('pane_pid', 'forgotten');
  const killed = async ({ id, pid }) => {
    signal(pid, 'SIGKILL');
    await eventually(async () => {
      const seen = parsePanes(await tmux.run(['display-message', '-p', '-t', id, format]));
      expect(seen).toMatchObject([{ pid, death: {} }]);
    });
  };
  const first = await openSession(tmux, 'api', 'owner', program('first'));
  await killed(first);
  await killed(await reopenPane(tmux, first, program('second')));
  const [adopted] = parsePanes(await tmux.run(['new-window', '-d', '-P', '-F', PANE_FORMAT, 'cat', '-']));
  await tagPane(tmux, adopted.id, 'adopted');
  await killed(adopted);
});

test("a program that ends at once keeps its status, however long the owner's hook takes", async () => {
  const { tmux, program } = configured(`set-hook -g after-new-session 'run-shell "sleep 0.2"'`);
  const { serverPid } = await openSession(tmux, 'api', 'owner', program('brief', 'exit 7'));
  await eventually(async () => {
    // tmux can miss a child's end.
    signal(serverPid, 'SIGCHLD');
    expect(await listPanes(tmux)).toMatchObject([{ death: { status: 7 } }]);
  });
});

test.each([
  ['set -s exit-unattached on', 'exit-unattached on'],
  [`set-hook -g session-created 'set destroy-unattached on'`, 'destroy-unattached'],
  [`set-hook -g after-new-session 'new-window cat ; kill-window -t :0'`, 'A hook of yours'],
])('with "%s" no program starts, and the error names the cause', async (line, cause) => {
  const { tmux, program, typed } = configured(line);
  const error = await openSession(tmux, 'api', 'owner', program('never')).catch((thrown) => thrown);
  expect([describeError(error), typed('never')]).toEqual([expect.stringContaining(cause), null]);
});
