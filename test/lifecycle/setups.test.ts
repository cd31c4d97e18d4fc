import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/lab.ts';
import { openQuickLab } from '../support/quick-lab.ts';
import { DROVER, heard, openTerminal, sessions } from './helpers.ts';

test('it all holds with odd tmux options, a slow foreign shell, no locale and a hostile path', {
  tags: 'rare',
}, async () => {
  const odd = `it's "a" #{pane_id} #(touch ran) $(touch ran) é;`;
  const plain = mkdtempSync(join(tmpdir(), 'drover-'));
  onTestFinished(() => rmSync(plain, { recursive: true }));
  // drover's home and the tmux socket are under this one, and a socket's path must be short.
  const parent = join(plain, `'a" #{b}`);
  mkdirSync(parent);
  const lab = await openQuickLab({ parent, repoName: odd });
  const shell = lab.write(join(plain, 'slow-shell'), '#!/bin/sh\nsleep 3\ncat > /dev/null\n', 0o755);
  const options = [
    'base-index 1',
    'pane-base-index 1',
    'destroy-unattached on',
    'renumber-windows on',
    'remain-on-exit off',
  ];
  const conf = [...options, `default-shell ${shell}`, 'default-command false'].map((option) => `set -g ${option}\n`);
  lab.write('../home/.tmux.conf', `${conf.join('')}set-hook -g after-new-session 'split-window -h cat -'\n`);
  delete lab.env.LANG;

  await lab.apart.spawn('api', '--permissions', 'all', '--prompt', 'RUN:pwd -P > where; drover status --json > seen');
  await eventually(() => expect(readFileSync(join(lab.repo, 'seen'), 'utf8')).toContain('"api"'));
  expect(readFileSync(join(lab.repo, 'where'), 'utf8')).toBe(`${lab.repo}\n`);
  expect(lab.tmux('list-panes', '-t', '=api', '-F', '#I.#P')).toBe('1.1\n1.2');

  await lab.ok('send', 'api', 'naïve 🐑 HANG', '--wait', '60s');
  await heard(lab, 'naïve 🐑');
  expect(await lab.json('explain', 'api')).toMatchObject({ state: 'working' });
  const before = await lab.reaches('api', 'working');
  await lab.kill('api');
  await heard(lab, 'You were restarted');
  expect(await lab.reaches('api', 'idle', 2)).toMatchObject({ conversation: before.conversation });
  expect(await lab.ok('peek', 'api')).toContain('naïve 🐑');

  await lab.ok('restart', 'api');
  expect(sessions(lab)).toEqual(['api']);
  expect(lab.tmux('show-options', '-gv', 'destroy-unattached')).toBe('on');
  await lab.ok('stop', 'api');
  expect([join(lab.repo, 'ran'), join(lab.dir, 'ran')].filter(existsSync)).toEqual([]);
});

test.each([
  ['exit-unattached', ['-s']],
  ['destroy-unattached', ['-t', '=api:']],
])(
  'an agent that %s ends when its owner detaches is lost, and the alert names that option',
  { tags: 'rare' },
  async (option, scope) => {
    const lab = await openQuickLab();
    lab.tmux('new-session', '-d', '-s', 'work', 'cat');
    await lab.spawn('api');
    const terminal = await openTerminal(lab);
    terminal.type(`${DROVER} attach api`);
    await terminal.shows('scripted agent');
    lab.tmux('set-option', ...scope, option, 'on');
    // Typing mail takes a fresh look.
    await lab.ok('send', 'api', 'hello', '--wait', '60s');
    if (option === 'exit-unattached') {
      expect((await lab.run('doctor')).stdout).toContain('exit-unattached on');
      expect((await lab.run('spawn', 'b', '--provider', 'scripted')).stderr).toContain('will end when you detach');
    }
    // Under destroy-unattached, tmux can crash if any command ends just as a client leaves, so none runs then.
    const watchdog = await lab.watchdog();
    process.kill(watchdog, 'SIGSTOP');
    terminal.keys('C-b', 'd');
    await terminal.shows('detached').finally(() => process.kill(watchdog, 'SIGCONT'));
    expect(await lab.journalled('lost')).toMatchObject({ alert: true, text: expect.stringContaining(`${option} on`) });
    await lab.reaches('api', 'lost', 1);
  },
);
