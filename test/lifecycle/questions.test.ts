import { expect, test } from 'vitest';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { DROVER, openTerminal } from './helpers.ts';

test("a question is quoted without secrets, and outlasts another agent's mail and a restart", async () => {
  const lab = await openQuickLab();
  lab.write('.env', 'DB_PASSWORD=quince-marmalade-42\n');
  await lab.spawn('a', '--prompt', 'SAY:Should I use quince-marmalade-42 as the password? I have not yet.');
  await lab.spawn('b');
  const { alert, text } = await lab.journalled('question', 'a');
  expect(alert).toBe(true);
  expect(text).toMatch(/^it asks: Should I use .* as the password\? I have not yet\.\nAnswer it: drover send a/);

  await lab.drover(['send', 'a', 'SAY:And may I go on?', '--wait', '1m'], { env: { DROVER_AGENT: 'b' } });
  await eventually(async () => expect(await lab.screen('a')).toContain('● And may I go on?'));
  await eventually(async () => expect((await lab.reaches('a', 'idle')).history.turn).toBeUndefined());
  await lab.ok('restart', 'a');
  const status = await lab.ok('status');
  expect(status).toMatch(/a has asked a question.*\n {2}Should I use/);
  expect(text + status).not.toContain('marmalade');

  await lab.ok('send', 'a', 'Yes. Is that clear?', '--wait', '1m');
  await eventually(async () => expect((await lab.reaches('a', 'idle')).history.turn).toBeUndefined());
  expect(await lab.ok('status')).not.toContain('has asked');
  expect((await lab.journal()).filter((entry) => entry.alert)).toHaveLength(1);
});

test('a long turn is told of unless its pane is in view, and not again by the next watchdog', {
  tags: ['long'],
}, async () => {
  const lab = await openQuickLab({ timings: { longTurn: '1s' } });
  await lab.spawn('a');
  const terminal = await openTerminal(lab);
  terminal.type(`${DROVER} attach a`);
  await terminal.shows('scripted agent');
  const alerts = async () => (await lab.journal()).flatMap(({ event, alert }) => (event === 'turn-ended' ? alert : []));
  terminal.type('STREAM:2');
  await eventually(async () => expect(await alerts()).toEqual([false]));

  terminal.type('STREAM:3');
  await lab.reaches('a', 'working');
  lab.tmux('new-window', '-t', '=a:', 'cat');
  await eventually(async () => expect(await alerts()).toEqual([false, true]));
  await lab.ok('watchdog', 'stop');
  await lab.ok('watchdog', 'start');
  await lab.ok('send', 'a', 'SAY:May I?');
  await lab.journalled('question');
  expect(await alerts()).toEqual([false, true]);
});
