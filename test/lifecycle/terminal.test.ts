// @module-tag rare
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadProviders } from '../../src/providers/registry.ts';
import { listAgents } from '../../src/store/agents.ts';
import { openLab } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { DROVER, heard, onlyPrograms, openShell, openTerminal, recorder, sessions } from './helpers.ts';

test('with no name, or no tmux, the program runs in place and its status is passed on', async () => {
  const lab = await openLab();
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} spawn --provider scripted --prompt 'SAY:in place'; echo "status $?"`);
  await terminal.shows('● in place');
  terminal.type('/exit');
  await terminal.shows('status 0');

  const PATH = onlyPrograms(lab, 'sh');
  const named = await lab.drover(['spawn', 'api', '--provider', 'generic', '--', 'sh', '-c', 'echo hi; exit 7'], {
    env: { PATH },
  });
  expect(named).toMatchObject({ status: 7, stdout: 'hi\n', stderr: expect.stringContaining('tmux is not installed') });
  expect(
    await lab.drover(['spawn', 'api', '--detach', '--provider', 'generic', '--', 'sh'], { env: { PATH } }),
  ).toMatchObject({ status: 1 });
  expect(await lab.run('spawn', '--detach', '--provider', 'scripted')).toMatchObject({ status: 2 });
  expect(await listAgents(lab.db)).toEqual([]);
  expect(existsSync(lab.env.DROVER_TMUX_SOCKET)).toBe(false);
});

test('every provider gets a session when it is named, and none when it is not', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  const providers = [...loadProviders({}).values()].filter(({ program }) => program !== null);
  for (const { name, program } of providers) {
    const stub = recorder(lab, program, `[ -z "$TMUX" ] || tmux display-message -p 'in session #S'; exit 9`);
    const spawn = (...args) => ['spawn', ...args, '--provider', name];
    const options = { env: { PATH: stub.PATH } };
    expect(await lab.apart.drover(spawn(), options), name).toMatchObject({ status: 9, stdout: '' });
    expect((await lab.drover(spawn(`my-${name}`), options)).stderr).toContain(`in session my-${name}`);
  }
});

test('on a terminal, a named spawn attaches, and the agent outlives the detach', async () => {
  const lab = await openQuickLab();
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} spawn api --provider scripted; echo "status $?"`);
  await terminal.shows('scripted agent');
  terminal.type('SAY:typed by hand');
  await terminal.shows('● typed by hand');
  terminal.keys('C-b', 'd');
  await terminal.shows('status 0');

  terminal.type(`clear; ${DROVER} attach api`);
  await terminal.shows('● typed by hand');
  expect(await lab.status('api')).toMatchObject({ generation: 1 });
});

test("inside tmux it runs in the caller's pane, supervised, and the pane stays the caller's", async () => {
  const lab = await openQuickLab();
  const shell = await openShell(lab, 'work');
  const spawn = `clear; ${DROVER} spawn api --provider scripted; echo "status $?"`;
  shell.type(spawn);
  const first = await lab.reaches('api', 'idle');
  expect(first.placement.pane).toBe(shell.pane);
  expect(sessions(lab)).toEqual(['work']);
  await lab.ok('send', 'api', 'remember me', '--wait', '60s');
  await heard(lab, 'remember me');

  await lab.reaches('api', 'idle');
  shell.type('/exit');
  await shell.shows('status 0');
  await lab.reaches('api', 'stopped');

  shell.type(spawn);
  await lab.reaches('api', 'idle', 2);
  await lab.kill('api');
  await shell.shows('status 137');
  const revived = await lab.reaches('api', 'idle', 3);
  expect(revived.conversation).toBe(first.conversation);
  expect(revived.placement.pane).not.toBe(shell.pane);
  expect(sessions(lab)).toEqual(['work']);

  await lab.ok('stop', 'api');
  expect(lab.tmux('list-panes', '-s', '-t', '=work', '-F', '#{pane_id}:#{@drover}')).toBe(`${shell.pane}:`);
  expect((await lab.journal()).filter(({ event }) => event === 'lost')).toEqual([]);
});

test("an editor's terminal that only inherited tmux's variables gets a session, not that pane", async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  const editor = await openShell(lab, 'editor');
  const terminal = await openTerminal(lab);
  const inherited = `TMUX='${lab.env.DROVER_TMUX_SOCKET},1,0' TMUX_PANE=${editor.pane}`;
  terminal.type(`${inherited} ${DROVER} spawn api --provider scripted`);
  await terminal.shows('api is idle');
  expect(sessions(lab)).toEqual(['api', 'editor']);
});
