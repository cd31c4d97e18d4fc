import { existsSync, rmSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { updateHost } from '../../../src/store/hosts.ts';
import { findProgram } from '../../../src/system/environment.ts';
import { openCell } from '../../support/cell.ts';
import { eventually } from '../../support/lab.ts';
import { printAndExit } from '../../support/last-words.ts';

const SHELL = ['PS1=$ ', 'sh', '-i'];
const SCRIPTED = [process.execPath, resolve('dist/scripted-agent.js')];

test('an agent in a second window is woken once, has its model swapped, and is respawned alone', async () => {
  const cell = await openCell();
  const shell = await cell.open('lab', ...SHELL);
  const agent = await cell.open('lab', cell.listener('claude'));
  const env = { MESH_GATEWAY_TOKEN: 'token-canary' };
  const rung = ['--model-rung', '--notify-peer', 'ops'];

  expect(await cell.check(['--pane-activity-threshold', '600'])).toMatchObject({
    decision: 'noop_pane_activity_recent',
  });
  expect(await cell.check(rung, env)).toMatchObject({
    status: 1,
    event: 'a1_send_keys',
    process_alive: true,
    unread_count: 1,
  });
  expect(await cell.check(['--no-model-rung', ...rung])).toMatchObject({
    status: 0,
    decision: 'noop_a1_already_fired_this_window',
  });
  expect(await cell.check(rung, env)).toMatchObject({ status: 5, decision: 'a15_model_swap' });
  await eventually(() =>
    expect(cell.lines('heard')).toEqual([
      expect.stringMatching(/1 unread message.*no answer or approval/),
      '/model claude-opus-4-8',
    ]),
  );
  expect(cell.lines('a1-fired-lab-lab.marker')).toEqual(cell.lines('a15-model-lab-lab.marker'));

  expect(await cell.checkApart(rung, env)).toMatchObject({ status: 2, decision: 'a2_respawn_model_rung_exhausted' });
  await eventually(() => expect(cell.lines('spawned')).toEqual(['spawn lab']));
  expect(cell.panes()).toContain(`lab ${shell}`);
  expect(cell.panes()).not.toContain(`lab ${agent}`);
  expect(cell.tmux('capture-pane', '-p', '-t', shell)).toBe('$');
  expect(existsSync(cell.path('a1-fired-lab-lab.marker'))).toBe(false);
  const notices = cell.gateway.requests.filter(({ method }) => method === 'POST').map(({ body }) => JSON.parse(body));
  expect(notices.map(({ to_node, content }) => `${to_node} ${content.split(' ', 3).join(' ')}`)).toEqual(
    ['a1_send_keys', 'a15_model_swap', 'a2_respawn'].map((event) => `ops watchdog event=${event} cell=lab`),
  );
  expect(cell.lines('log').join()).not.toContain('token-canary');
});

test('with lab gone, lab-2 is neither typed at nor killed, and the breaker covers a dead process', {
  tags: 'rare',
}, async () => {
  const cell = await openCell();
  const neighbour = await cell.open('lab-2', cell.listener('claude'));
  const twice = ['--a2-max-respawns', '2'];

  expect(await cell.check(['--no-respawn'])).toMatchObject({ status: 2, event: 'a2_dry_run' });
  expect(cell.panes()).toEqual([`lab-2 ${neighbour}`]);
  for (const status of [2, 2, 6, 6]) expect(await cell.check(twice)).toMatchObject({ status, process_alive: false });
  await eventually(() => expect(cell.lines('spawned')).toHaveLength(2));
  expect(cell.panes()).toContain(`lab-2 ${neighbour}`);
  expect(cell.lines('heard')).toEqual([]);
  expect((await cell.journal()).filter(({ alert }) => alert)).toMatchObject([
    { text: expect.stringContaining('a2_circuit_open') },
  ]);

  rmSync(cell.path('a2-respawns-lab-lab.json'));
  expect(await cell.check(twice)).toMatchObject({ status: 2, decision: 'a2_respawn_process_dead' });
});

test('tail -f claude.log is no agent, and nothing is typed at a half-typed shell command', async () => {
  const cell = await openCell();
  await cell.open('lab', 'tail', '-f', cell.write('claude.log', 'a line\n'));
  const shell = await cell.open('lab', ...SHELL);
  cell.tmux('send-keys', '-t', shell, '-l', 'touch ran');
  expect(await cell.check(['--no-respawn'])).toMatchObject({ status: 2, process_alive: false });
  for (const flags of [
    ['--liveness-cmd', 'true'],
    ['--process-name', '^sh$'],
    ['--liveness-cmd', 'no-such-program'],
  ])
    expect(await cell.check(flags)).toMatchObject({ status: 0, process_alive: true, decision: 'noop_pane_unsafe' });
  expect(cell.lines('log').at(-1)).toContain('could not run (status 127)');
  expect(cell.tmux('capture-pane', '-p', '-t', shell)).toBe('$ touch ran');
  expect(cell.lines('spawned')).toEqual([]);
});

test('a known program is left alone at a dialog or a draft, and is woken once its composer is empty', {
  tags: 'rare',
}, async () => {
  const cell = await openCell();
  const pane = await cell.open('lab', ...SCRIPTED, '--ask', '--drop-enter', 'RUN:touch approved');
  const shows = (text: string) => eventually(() => expect(cell.tmux('capture-pane', '-p', '-t', pane)).toContain(text));
  const flags = ['--process-name', 'scripted-agent'];
  await shows('Run this command');
  expect(await cell.check(flags)).toMatchObject({ status: 0, reason: 'it is waiting at a dialog' });
  expect(await cell.check(['--liveness-cmd', 'false'])).toMatchObject({ status: 0, decision: 'noop_pane_unsafe' });
  expect((await cell.journal()).filter(({ alert }) => alert)).toHaveLength(1);

  cell.tmux('send-keys', '-t', pane, 'Escape');
  await eventually(() => expect(cell.tmux('capture-pane', '-p', '-t', pane)).not.toContain('Run this command'));
  cell.tmux('send-keys', '-t', pane, '-l', 'hm');
  await shows('❯ hm');
  expect(await cell.check(flags)).toMatchObject({ status: 0, reason: 'its composer holds unsent text' });

  cell.tmux('send-keys', '-t', pane, 'BSpace', 'BSpace');
  await eventually(() => expect(cell.tmux('capture-pane', '-p', '-t', pane)).not.toContain('❯ h'));
  expect(await cell.check(flags)).toMatchObject({ status: 1 });
  await eventually(() => expect(cell.timesHeard('watchdog wake')).toBe(1));
  expect(existsSync(`${cell.repo}/approved`)).toBe(false);
  expect(await cell.check()).toMatchObject({ status: 0, reason: expect.stringContaining('--process-name') });
  cell.write('../home/.config/swarph/cells/lab.yaml', 'name: lab\nrole: lab\ncwd: /no/such/folder\n');
  const doomed = await cell.check(['--liveness-cmd', 'false'], { SWARPH_BIN: '' });
  expect(doomed).toMatchObject({ status: 4, error: expect.stringMatching(/left running.*no folder/) });
  expect(cell.panes()).toContain(`lab ${pane}`);
  expect(await cell.check([...flags, '--model-rung'])).toMatchObject({
    status: 0,
    decision: 'noop_a15_cannot_relaunch',
  });
});

test('an unknown program at a question gets no key, and a hold stops every step', async () => {
  const cell = await openCell();
  await cell.open('lab', cell.listener('aider', 'Delete everything? [y/N]'));
  expect(await cell.check(['--process-name', 'aider'])).toMatchObject({
    status: 0,
    reason: 'it is waiting at a dialog',
  });
  await updateHost(cell.db, cell.home.host, { held: true });
  expect(await cell.check()).toMatchObject({ status: 0, decision: 'noop_held' });
  await updateHost(cell.db, cell.home.host, { held: false, mode: 'observe-only' });
  expect(await cell.check()).toMatchObject({ status: 0, decision: 'noop_watchdog_off' });
  expect([cell.lines('heard'), cell.lines('spawned')]).toEqual([[], []]);
});

test('a binary named for its version counts, and checks that overlap wake it once', { tags: 'rare' }, async () => {
  const cell = await openCell();
  const binary = cell.write('../aider/versions/2.0.76', '');
  rmSync(binary);
  symlinkSync(findProgram('sh') ?? '', binary);
  await cell.open('lab', binary, cell.listener('loop'));
  const checks = await Promise.all([1, 2, 3].map(() => cell.checkApart(['--process-name', 'aider/versions'])));
  expect(checks.map(({ status }) => status).sort()).toEqual([0, 0, 1]);
  await eventually(() => expect(cell.lines('heard')).toHaveLength(1));
});

test('a tmux that fails is doubt, and a respawn that dies is a failure that shows why', { tags: 'rare' }, async () => {
  const cell = await openCell({ timings: { quiet: '30s' } });
  expect(await cell.check([], { MESH_GATEWAY_URL: '' })).toMatchObject({
    decision: 'noop_no_unread',
    process_alive: true,
  });
  const broken = cell.write('../broken/tmux', '#!/bin/sh\necho lost server >&2; exit 1\n', 0o755);
  const env = { PATH: `${resolve(broken, '..')}:${cell.env.PATH}` };
  expect(await cell.check(['--liveness-cmd', 'false'], env)).toMatchObject({
    status: 0,
    decision: 'noop_tmux_unknown',
  });

  const failed = await cell.check([], { SWARPH_BIN: cell.program('bad', printAndExit('no such cell', 7)) });
  expect(failed).toMatchObject({ status: 4, decision: 'a2_respawn_tmux_missing' });
  expect(failed.stderr).toContain('no such cell');
  expect((await cell.check(['--process-name', 'aider'], { SWARPH_BIN: '' })).stderr).toContain(
    'nothing says how to launch',
  );
});
