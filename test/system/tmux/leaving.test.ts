import { expect, test } from 'vitest';
import { Tmux } from '../../../src/system/tmux/server.ts';
import { runOnce } from '../../../src/system/tmux/transport.ts';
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
  }
  await eventually(() => expect(lab.tmux('list-sessions', '-F', '#{session_name}')).toBe('work'));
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
