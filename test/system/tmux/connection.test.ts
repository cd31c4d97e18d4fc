import { expect, test } from 'vitest';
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
