import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { thisProcess } from '../../../src/system/processes.ts';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { runOnce } from '../../../src/system/tmux/transport.ts';
import { heard } from '../../lifecycle/helpers.ts';
import { eventually, openLab } from '../../support/lab.ts';

test('a control client that leaves while others come and go does not crash the server, and its session goes', async () => {
  const lab = await openLab();
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const server = lab.tmux('display', '-p', '#{pid}');
  const tmux = new Tmux(socket);
  for (let round = 0; round < 40; round++) {
    await tmux.connect({ changed() {}, crashed() {} });
    const others = [1, 2, 3].map(() => runOnce(socket, [['display', '-p', '#{pid}']]));
    tmux.disconnect();
    expect(await Promise.all(others)).toEqual(others.map(() => `${server}\n`));
    await eventually(() => expect(lab.tmux('list-sessions', '-F', '#S', ';', 'list-clients')).toBe('work'));
  }
});

test('a connection waits until the client of the last one has left', async () => {
  const lab = await openLab();
  lab.tmux('new-session', '-d', '-s', 'work', 'cat');
  const slowToLeave = `#!/bin/sh
    PATH=\${PATH#*:}
    case " $* " in *" -C "*) ;; *) exec tmux "$@" ;; esac
    trap '' TERM
    echo came >> "$0.log"; tmux "$@"; sleep 0.5; echo left >> "$0.log"`;
  vi.stubEnv('PATH', `${dirname(lab.write('../slow/tmux', slowToLeave, 0o755))}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  for (let round = 0; round < 2; round++) {
    await tmux.connect({ changed() {}, crashed() {} });
    expect(tmux.connected).toBe(true);
    tmux.disconnect();
  }
  await eventually(() => expect(lab.read('../slow/tmux.log').match(/left/g)).toHaveLength(2));
  expect(lab.read('../slow/tmux.log')).toBe('came\nleft\ncame\nleft\n');
});

test("a dead watchdog's session is closed before the next connects, and no other session is", async () => {
  const lab = await openLab();
  const dead = spawnSync('true').pid;
  const kept = [`_drover-${dead}-1-notes`, `_drover-${process.ppid}-1`, 'work'];
  for (const name of [`_drover-${dead}-1`, ...kept]) lab.tmux('new-session', '-d', '-s', name, 'cat');
  lab.tmux('set-hook', '-g', 'session-created', 'set-option -gF @sessions "#{S:#{session_name} }"');
  const tmux = new Tmux(lab.env.DROVER_TMUX_SOCKET ?? '');
  await tmux.connect({ changed() {}, crashed() {} });
  const own = (await tmux.run(['display-message', '-p', '#{client_session}'])).trim();
  expect(lab.tmux('show-options', '-gv', '@sessions').split(' ').sort()).toEqual([own, ...kept].sort());
  tmux.disconnect();
});

test('the watchdog works without a connection until no session of its agents is coming or going', async () => {
  const lab = await openLab();
  await Promise.all([lab.spawn('a'), lab.spawn('b')]);
  await lab.ok('watchdog', 'stop');
  await eventually(() => expect(lab.tmux('list-clients')).toBe(''));
  const setB = (changes) => lab.db.updateTable('agents').set(changes).where('name', '=', 'b').execute();
  await setB({ pending: 'launch', operator: thisProcess() });
  await lab.ok('watchdog', 'start');
  await lab.ok('send', 'a', 'still served');
  await heard(lab, 'still served');
  expect(lab.tmux('list-clients')).toBe('');
  await setB({ pending: null, operator: null });
  await lab.ok('send', 'b', 'back again');
  await lab.connected();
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
