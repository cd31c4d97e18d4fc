import { dirname } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { runOnce } from '../../../src/system/tmux/transport.ts';
import { eventually, openLab } from '../../support/lab.ts';

const unheard = { changed() {}, crashed() {} };

test('a control client that leaves while others come and go does not crash the server, and its session goes', async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const server = lab.tmux('display', '-p', '#{pid}');
  const tmux = new Tmux(socket);
  for (let round = 0; round < 40; round++) {
    await tmux.connect(unheard);
    const others = [1, 2, 3].map(() => runOnce(socket, [['display', '-p', '#{pid}']]));
    tmux.disconnect();
    expect(await Promise.all(others)).toEqual(others.map(() => `${server}\n`));
    await eventually(() => expect(lab.tmux('list-sessions', '-F', '#S', ';', 'list-clients')).toBe('work'));
  }
});

/** Has `script` run before each control client starts, or in its place if it exits. */
function beforeControlClient(lab, script: string) {
  const wrapper = `#!/bin/sh
    PATH=\${PATH#*:}
    case " $* " in *" -C "*) ${script} ;; esac
    exec tmux "$@"`;
  vi.stubEnv('PATH', `${dirname(lab.write('../wrapped/tmux', wrapper, 0o755))}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
}

test('connecting does not crash a server whose sessions keep changing', async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const server = lab.tmux('display', '-p', '#{pid}');
  const renames = ['a', 'b'].map((name) => `rename-session -t '$0' ${name}\nrun-shell -d 0.001\n`).join('');
  const burst = lab.write('../burst.conf', renames.repeat(100));
  let connecting = true;
  const churn = async () => {
    while (connecting) await runOnce(socket, [['source-file', burst]]);
  };
  const comeAndGo = async () => {
    const tmux = new Tmux(socket);
    for (let round = 0; round < 30; round++) {
      await tmux.connect(unheard);
      expect([tmux.connected, await tmux.run(['display', '-p', '#{pid}'])]).toEqual([true, `${server}\n`]);
      tmux.disconnect();
      await eventually(() => expect(lab.tmux('list-sessions')).not.toContain('_drover'));
    }
  };
  await Promise.all([churn(), comeAndGo().finally(() => (connecting = false))]);
});

test("the user's hooks wait while a client connects, and run once it has", async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  lab.tmux('set-hook', '-g', 'session-renamed', 'set-option -gaF @seen "#{session_name} "');
  beforeControlClient(lab, `tmux -S ${socket} rename -t work play; tmux -S ${socket} show -gqv @seen > "$0.seen"`);
  const tmux = new Tmux(socket);
  await tmux.connect(unheard);
  expect(lab.read('../wrapped/tmux.seen').trim()).toBe('');
  await eventually(() => expect(lab.tmux('show', '-gqv', '@seen')).toBe('play'));
  tmux.disconnect();
});

test('a session that changes windows and ends while a client connects costs that try, and not the server', async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  for (const name of ['work', 'brief']) lab.tmux('new-session', '-d', '-s', name, 'cat');
  const server = lab.tmux('display', '-p', '#{pid}');
  beforeControlClient(lab, `tmux -S ${socket} new-window -t =brief: cat ';' kill-session -t =brief`);
  const tmux = new Tmux(socket);
  await expect(tmux.connect(unheard)).rejects.toThrow('the connection closed');
  await tmux.connect(unheard);
  expect([tmux.connected, await tmux.run(['display', '-p', '#{pid}'])]).toEqual([true, `${server}\n`]);
  tmux.disconnect();
});

test("so does one that ends while the try waits for a hook of the user's", async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  for (const name of ['work', 'brief']) lab.tmux('new-session', '-d', '-s', name, 'cat');
  const server = lab.tmux('display', '-p', '#{pid}');
  lab.tmux('set-hook', '-g', 'session-created', `run-shell 'tmux -S ${socket} wait-for go'`);
  const tmux = new Tmux(socket);
  const refused = expect(tmux.connect(unheard)).rejects.toThrow('the connection closed');
  await eventually(() => expect(lab.tmux('list-windows', '-a', '-F', '#W')).toContain('watchdog'));
  lab.tmux('new-window', '-t', '=brief:', 'cat', ';', 'kill-session', '-t', '=brief', ';', 'wait-for', '-S', 'go');
  await refused;
  expect(lab.tmux('display', '-p', '#{pid}')).toBe(server);
});

test.each([
  ['session-created', 'rename-session mine'],
  ['after-new-session', "rename-session mine ; run-shell 'exit 1'"],
  ['after-rename-window', 'rename-session mine ; select-window -t nowhere'],
])("the user's %s hook may %s", async (hook, command) => {
  const lab = await openLab();
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  lab.tmux('set-hook', '-g', hook, command);
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  await tmux.connect(unheard);
  expect([await tmux.run(['display', '-p', '#{client_session}']), tmux.connected]).toEqual(['mine\n', true]);
  tmux.disconnect();
  await eventually(() => expect(lab.tmux('list-sessions', '-F', '#S')).toBe('work'));
});

test("renaming the connection's window later does not send its client away", async () => {
  const lab = await openLab();
  for (const name of ['work', 'brief']) lab.tmux('new-session', '-d', '-s', name, 'cat');
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  await tmux.connect(unheard);
  await tmux.run(['kill-session', '-t', '=brief'], ['rename-window', 'mine']);
  expect([await tmux.run(['display', '-p', '#W']), tmux.connected]).toEqual(['mine\n', true]);
  tmux.disconnect();
});

test("the user's hook finds the new session under the name that it is told", async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const mark = `tmux -S ${socket} set-option -t =#{hook_session_name}: @mark found`;
  lab.tmux('set-hook', '-g', 'session-created', `run-shell '${mark}'`);
  const tmux = new Tmux(socket);
  await tmux.connect(unheard);
  expect(await tmux.run(['display', '-p', '#{@mark}'])).toBe('found\n');
  tmux.disconnect();
});

test('a watchdog that cannot connect still looks after its agents, and says so', async () => {
  const lab = await openLab({ timings: { tick: '500ms' } });
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  lab.tmux('set-hook', '-g', 'session-created', `if-shell -F '#{m:_drover-*,#S}' kill-session`);
  await lab.spawn('a');
  process.kill((await lab.json('status', 'a')).agents[0].pid, 'SIGKILL');
  await lab.reaches('a', 'idle', 2);
  expect((await lab.journalled('watchdog-error')).text).toContain('connecting to tmux');
});

test("a client that fails to connect leaves no session, and the user's hooks go on", async () => {
  const lab = await openLab();
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  lab.tmux('set-hook', '-g', 'session-renamed', 'set-option -gF @seen "#{session_name}"');
  beforeControlClient(lab, 'exit 1');
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  await expect(tmux.connect(unheard)).rejects.toThrow('the connection closed');
  expect([tmux.connected, lab.tmux('list-sessions', '-F', '#S')]).toEqual([false, 'work']);
  lab.tmux('rename-session', '-t', 'work', 'play');
  await eventually(() => expect(lab.tmux('show', '-gqv', '@seen')).toBe('play'));
});

test('a client that a person detaches leaves no session', async () => {
  const lab = await openLab();
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  await tmux.connect(unheard);
  lab.tmux('detach-client', '-t', lab.tmux('list-clients', '-F', '#{client_name}'));
  await eventually(() => expect([tmux.connected, lab.tmux('list-sessions', '-F', '#S')]).toEqual([false, 'work']));
});

test("a session that has the connection's id on a new server is left alone", async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  const next = `${socket}-next`;
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  for (const name of ['a', 'b']) lab.tmux('-S', next, 'new-session', '-d', '-s', name, 'cat');
  beforeControlClient(lab, `tmux -S ${socket} kill-server; mv ${next} ${socket}`);
  await expect(new Tmux(socket).connect(unheard)).rejects.toThrow('the connection closed');
  expect(lab.tmux('list-sessions', '-F', '#S #{session_id} #{session_last_attached}.')).toBe('a $0 .\nb $1 .');
});

test("a killed watchdog's session goes too", async () => {
  const lab = await openLab();
  await lab.spawn('a');
  await lab.connected();
  const pid = await lab.watchdog();
  process.kill(pid, 'SIGKILL');
  await eventually(() => expect(lab.tmux('list-sessions', '-F', '#{session_name}')).not.toContain(`_drover-${pid}-`));
  expect((await lab.reaches('a', 'idle')).generation).toBe(1);
});
