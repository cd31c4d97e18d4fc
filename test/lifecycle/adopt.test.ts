import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { loadProviders } from '../../src/providers/registry.ts';
import { listAgents } from '../../src/store/agents.ts';
import { isAlive } from '../../src/system/processes.ts';
import { STATE_FOLDER } from '../../src/testkit/scripted-agent/paths.ts';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { heard, openShell, SCRIPTED } from './helpers.ts';

test('an agent in a split of another window is adopted as it runs, and a restart resumes it elsewhere', {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab({ config: { spawn: { permissions: 'all' } } });
  const first = await openShell(lab, 'work');
  const shell = await openShell(lab, 'moved');
  lab.tmux('new-window', '-d', '-t', '=work:5', 'sleep', '600');
  lab.tmux('join-pane', '-s', shell.pane, '-t', '=work:5');
  shell.type(`MINE=kept ${SCRIPTED} --session talk-1 --model big -- 'SAY:first prompt'`);
  await shell.shows('● first prompt');

  expect(await lab.run('adopt', 'wor', '--name', 'api')).toMatchObject({ status: 2 });
  expect(await lab.run('adopt', first.pane, '--name', 'api', '--provider', 'generic')).toMatchObject({ status: 1 });
  const adopted = await lab.apart.json('adopt', 'work', '--name', 'api');
  expect(adopted).toMatchObject({ provider: 'scripted', pane: shell.pane, state: 'idle', conversation: 'talk-1' });
  expect(adopted.restart.slice(2)).toEqual(['--resume', 'talk-1', '--ask', '--model', 'big']);
  expect(await lab.run('adopt', 'work:5.1', '--name', 'again')).toMatchObject({ status: 3 });
  await lab.ok('send', 'api', 'hello adopted', '--wait', '60s');
  await heard(lab, 'hello adopted');
  expect(await lab.status('api')).toMatchObject({ pid: adopted.pid, generation: 1 });

  await lab.kill('api');
  await lab.reaches('api', 'lost');
  await lab.ok('send', 'api', 'x; touch marker');
  await lab.apart.ok('restore', 'api');
  await heard(lab, 'touch marker');
  expect(existsSync(join(lab.repo, 'marker'))).toBe(false);
  expect(lab.timesHeard('SAY:first prompt')).toBe(1);
  await lab.ok('send', 'api', 'RUN:echo "mine is $MINE"');
  await lab.reaches('api', 'blocked');
  await lab.ok('answer', 'api', 'Yes');
  await eventually(async () => expect(await lab.screen('api')).toContain('mine is kept'));

  await lab.ok('stop', 'api');
  shell.type('echo "still $((1 + 1))"');
  await shell.shows('still 2');
});

test('--all takes agent programs and nothing else, and keeps their state', async () => {
  const lab = await openQuickLab();
  await lab.ok('watchdog', 'stop');
  const [capped, twin, log] = await Promise.all(['My Work', '7', 'log'].map((name) => openShell(lab, name)));
  capped.type(`${SCRIPTED} -- CAP:3600`);
  twin.type(SCRIPTED);
  log.type('touch claude; tail -f claude');
  await Promise.all([capped.shows('Usage limit'), twin.shows('scripted agent'), lab.spawn('own')]);

  expect(await lab.ok('adopt', '--all', '--dry-run')).toMatch(/^Would adopt repo: scripted/);
  expect(await listAgents(lab.db)).toHaveLength(1);
  expect(await lab.run('adopt', '--all', '--provider', 'generic')).toMatchObject({ status: 2 });
  expect((await lab.json('adopt', '--all')).adopted).toMatchObject([
    { name: 'repo', state: 'idle', resumes: false },
    { name: 'my-work', state: 'capped' },
  ]);
  expect(await lab.json('adopt', '--all')).toEqual({ adopted: [], failed: [] });
});

test("an agent that is named after a person's session can always go back to it, in the conversation that was given", {
  tags: 'long',
}, async () => {
  const lab = await openQuickLab();
  const shell = await openShell(lab, 'work');
  shell.type(`${SCRIPTED} -- SAY:earlier`);
  await shell.shows('● earlier');
  const [transcript] = readdirSync(join(lab.env.HOME, STATE_FOLDER)).filter((name) => name.endsWith('.jsonl'));
  const adopt = (id) => lab.run('adopt', 'work', '--name', 'work', '--conversation', id);
  expect(await adopt('mistyped')).toMatchObject({ status: 2 });
  expect((await adopt(basename(transcript, '.jsonl'))).stdout).toContain('resume its conversation');
  await lab.ok('restart', 'work');
  await lab.ok('stop', 'work');
  expect(await lab.json('spawn', 'work')).toMatchObject({ state: 'idle', generation: 3 });
  expect(await lab.screen('work')).toContain('● earlier');
  expect(lab.tmux('list-panes', '-s', '-t', '=work', '-F', '#{pane_id}').split('\n')).toEqual([
    shell.pane,
    expect.any(String),
  ]);
});

test('a command that cannot be repeated is only watched, and stopping it spares the shell', async () => {
  const lab = await openQuickLab();
  const shell = await openShell(lab, 'work');
  shell.type('cat | tr a-z A-Z');
  await eventually(() =>
    expect(lab.tmux('display-message', '-p', '-t', shell.pane, '#{pane_current_command}')).toBe('cat'),
  );
  expect((await lab.run('adopt', 'work', '--name', 'pipe')).stderr).toContain('--provider generic');
  expect(await lab.ok('adopt', 'work', '--name', 'pipe', '--provider', 'generic')).toContain('only watched');
  expect(await lab.run('restart', 'pipe')).toMatchObject({ status: 3 });
  const { placement } = await lab.reaches('pipe', 'idle');
  await lab.ok('stop', 'pipe');
  expect(isAlive(placement.process)).toBe(false);
  expect(lab.tmux('list-panes', '-t', '=work', '-F', '#{pane_id}:#{@drover}')).toBe(`${shell.pane}:`);
});

test("a declared program's command line is read by its templates", () => {
  const args = { new: ['--id={conversation}'], resume: ['--load', '{conversation}'], prompt: ['{prompt}'] };
  const { recognize } = loadProviders({ mine: { command: 'mine', args, transcript: '{conversation}.log' } }).get(
    'mine',
  );
  expect(recognize(['python3', '/bin/mine', '--id=a.1', '-v', 'fix the bug'])).toEqual({
    conversation: 'a.1',
    args: ['-v'],
  });
  expect(recognize(['mine', '--load', 'b', '--depth', '2'])).toEqual({ conversation: 'b', args: ['--depth', '2'] });
  expect(recognize(['vim', 'mine'])).toBeNull();
});
