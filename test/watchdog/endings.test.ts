import { renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { getAgent } from '../../src/store/agents.ts';
import { processTable } from '../../src/system/process-table.ts';
import { family, isAlive } from '../../src/system/processes.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('a crash mid-turn is resumed in the same pane and conversation, after its leftovers are gone', async () => {
  const lab = await openQuickLab({ timings: { restartDelays: ['0s', '200ms'] } });
  await lab.spawn('a', '--permissions', 'all', '--prompt', 'Please RUN:echo $$ > ../tool; exec sleep 600');
  const before = await lab.reaches('a', 'working');
  const tool = await eventually(() => lab.process(Number.parseInt(lab.read('../tool'), 10)));
  await lab.kill('a');

  await eventually(() => expect(lab.timesHeard('Check the state of your work')).toBe(1));
  expect(lab.model.requests.at(-1)?.history[0]?.text).toContain('Please RUN:');
  expect(isAlive(tool)).toBe(false);
  const after = await lab.reaches('a', 'idle', 2);
  expect([after.conversation, after.placement?.pane]).toEqual([before.conversation, before.placement?.pane]);
  const stale = await lab.drover(['send', 'a', 'hi'], { env: { DROVER_AGENT: 'a', DROVER_GENERATION: '1' } });
  expect(stale.status).toBe(3);

  // An idle agent comes back with nothing said, and the budget outlives the watchdog.
  await lab.kill('a');
  await lab.reaches('a', 'idle', 3);
  process.kill(await lab.watchdog(), 'SIGKILL');
  await lab.kill('a');
  expect(await lab.journalled('breaker')).toMatchObject({ alert: true });
  expect(await lab.reaches('a', 'exited', 3)).toMatchObject({ wanted: 'stopped' });
  expect(lab.timesHeard('Check the state of your work')).toBe(1);

  await lab.spawn('b');
  expect((await lab.drover(['restart', 'a'], { env: { DROVER_AGENT: 'b' } })).status).toBe(3);
  await lab.ok('restart', 'a');
  await lab.kill('a');
  expect(await lab.reaches('a', 'idle', 5)).toMatchObject({ conversation: before.conversation });
});

test('what quits or is closed stays down, its neighbour is left alone, and restore brings a lost one back', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  await Promise.all([lab.spawn('lab'), lab.spawn('lab-2')]);
  await lab.spawn('quitter', '--provider', 'generic', '--', 'sh', '-c', 'read line');
  await lab.ok('send', 'quitter', 'bye');
  expect(await lab.reaches('quitter', 'stopped', 1)).toMatchObject({ reason: 'it quit with status 0' });

  lab.tmux('kill-session', '-t', '=lab');
  await lab.reaches('lab', 'lost', 1);
  await lab.ok('send', 'lab', 'SAY:only for lab');
  await lab.ok('send', 'lab-2', 'SAY:ping', '--wait', '60s');
  expect(lab.timesHeard('only for lab')).toBe(0);

  expect(await lab.json('restore', '--all')).toEqual({ restored: ['lab'] });
  await eventually(() => expect(lab.timesHeard('only for lab')).toBe(1));
  expect(await getAgent(lab.db, 'lab-2')).toMatchObject({ generation: 1 });
  expect((await lab.run('restore', 'quitter')).status).toBe(3);
});

test('a crashed tmux server is restored, and one that a person closed is not', { tags: 'long' }, async () => {
  const lab = await openQuickLab();
  await Promise.all([lab.spawn('a', '--prompt', 'Please SAY:one'), lab.spawn('b', '--prompt', 'Please HANG')]);
  const before = [await lab.reaches('a', 'idle'), await lab.reaches('b', 'working')];
  await lab.connected();
  process.kill(Number(lab.tmux('display', '-p', '#{pid}')), 'SIGKILL');

  await eventually(() => expect(lab.timesHeard('Check the state of your work')).toBe(1));
  for (const { name, conversation } of before)
    expect(await lab.reaches(name, 'idle', 2)).toMatchObject({ conversation });

  const watchdog = lab.process(await lab.watchdog());
  await lab.connected();
  lab.tmux('kill-server');
  // With every agent lost there is nothing left to watch.
  await eventually(() => expect(isAlive(watchdog)).toBe(false));
  expect((await lab.json('status')).agents).toMatchObject([
    { state: 'lost', generation: 2 },
    { state: 'lost', generation: 2 },
  ]);
  expect((await lab.journal()).filter(({ alert }) => alert)).toMatchObject([{ event: 'lost' }]);
});

test.each([
  ['spawn', 'SIGKILL', { state: 'idle', generation: 2 }],
  ['adopt', 'SIGKILL', { state: 'idle', generation: 2 }],
  ['spawn', 'SIGTERM', { state: 'lost', reason: 'its tmux server is gone' }],
  ['spawn', 'kill-server', { state: 'lost', reason: 'its tmux server is gone' }],
])(
  'a server that ends just after %s by %s, before a watchdog sees it, leaves %o',
  { tags: 'rare' },
  async (verb, how, expected) => {
    const lab = await openQuickLab();
    await lab.ok('watchdog', 'stop');
    if (verb === 'spawn') await lab.spawn('a');
    else {
      lab.tmux('new-session', '-d', '-s', 'a', 'env', 'cat');
      await lab.ok('adopt', 'a', '--name', 'a', '--provider', 'generic');
    }
    const { placement } = await getAgent(lab.db, 'a');
    if (how === 'kill-server') lab.tmux(how);
    else process.kill(placement.serverPid, how);
    await eventually(() => expect(isAlive(placement.process)).toBe(false));

    await lab.ok('watchdog', 'start');
    await eventually(async () => expect(await getAgent(lab.db, 'a')).toMatchObject(expected));
  },
);

test("the watchdog is no session, attached client or risk on the owner's server, and does not keep it running", {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab();
  // An earlier release's watchdog had such a session, and a window of the owner's could land in it.
  lab.tmux('new-session', '-d', '-s', '_drover-1-1', 'cat');
  const server = lab.process(Number(lab.tmux('display', '-p', '#{pid}')));
  const settings = () => lab.tmux('show', '-s', ';', 'show', '-g', ';', 'show', '-gw', ';', 'show-hooks', '-g');
  const before = settings();
  await lab.spawn('a');
  await lab.connected();
  lab.tmux('new-session', '-d', '-s', 'work', 'cat', ';', 'new-window', '-t', '=work:', 'cat');
  lab.tmux('kill-window', '-t', '=work:', ';', 'kill-window', '-t', '=work:');

  const killed = family(lab.process(await lab.watchdog()), processTable.all());
  process.kill(killed[0].pid, 'SIGKILL');
  await eventually(() => expect(killed.filter(isAlive)).toEqual([]));
  await lab.connected();
  expect(lab.tmux('list-sessions', '-F', '#S', ';', 'list-clients')).toBe('_drover-1-1\na');
  expect([isAlive(server), settings()]).toEqual([true, before]);

  lab.tmux('kill-session', '-t', '=_drover-1-1', ';', 'kill-session', '-t', '=a');
  await eventually(() => expect(isAlive(server)).toBe(false));
  expect(await lab.reaches('a', 'lost', 1)).toMatchObject({ reason: 'its tmux server is gone' });
});

test('the service restores what a reboot took', { tags: 'rare' }, async () => {
  const lab = await openQuickLab();
  await lab.spawn('a', '--prompt', 'Please SAY:one');
  const { placement, conversation } = await lab.reaches('a', 'idle');
  await lab.ok('watchdog', 'stop');
  lab.tmux('kill-server');
  const earlier = placement && { ...placement, process: { pid: placement.process.pid, start: 'earlier-boot/1' } };
  await lab.db.updateTable('agents').set({ placement: earlier }).execute();
  await lab.db.updateTable('hosts').set({ mode: 'on' }).execute();

  const service = lab.apart.run('watchdog', 'run', '--service');
  expect(await lab.reaches('a', 'idle', 2)).toMatchObject({ conversation });
  await lab.ok('watchdog', 'stop');
  expect((await service).status).toBe(0);
});

test('a tmux server that does not answer is doubt, and nothing is done about it', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  await lab.spawn('a', '--tick', '200ms');
  const socket = lab.env.DROVER_TMUX_SOCKET ?? '';
  renameSync(socket, `${socket}.away`);
  await lab.ok('watchdog', 'start');
  expect(await lab.journalled('unknown')).toMatchObject({ alert: true });
  renameSync(`${socket}.away`, socket);
  await lab.reaches('a', 'idle', 1);
});

test('a crash while spawn waits is an alert, and one while restart or restore waits is restarted', {
  tags: 'rare',
}, async () => {
  const lab = await openQuickLab();
  const program = ['sh', '-c', 'rm ../crash 2>/dev/null && kill -KILL $$; exec cat'];
  const spawn = () => lab.run('spawn', 'a', '--detach', '--provider', 'generic', '--', ...program);
  lab.write('../crash', '');
  expect((await spawn()).status).toBe(1);
  expect(await lab.journalled('exited')).toMatchObject({ alert: true, text: expect.stringContaining('SIGKILL') });

  expect((await spawn()).status).toBe(0);
  lab.write('../crash', '');
  await lab.ok('restart', 'a');
  await lab.reaches('a', 'idle', 4);

  lab.tmux('new-session', '-d', '-s', 'other', 'cat', ';', 'kill-session', '-t', '=a');
  await lab.reaches('a', 'lost');
  lab.write('../crash', '');
  await lab.ok('restore', 'a');
  await lab.reaches('a', 'idle', 6);
});
