import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/system/environment.ts';
import { installShim } from '../../src/system/shim.ts';
import { eventually } from '../support/lab.ts';
import { seedNight } from '../support/night.ts';
import { openQuickLab } from '../support/quick-lab.ts';

test('commands, flags, their values and the names in the store are suggested', async () => {
  const lab = await openQuickLab();
  await seedNight(lab);
  const cases = {
    sw: 'swarm',
    'swarm fin': 'finalize',
    'send billing-l': 'billing-leader',
    'send --wait 5s d': 'docs',
    'send docs d': '',
    'swarm status ': 'billing',
    'task list --team b': 'billing',
    'report --format m': 'markdown',
    'status --l': '--line',
    'spawn x --provider sc': 'scripted',
  };
  const found = await Promise.all(
    Object.keys(cases).map((line) => lab.ok('completion', 'bash', '--', ...line.split(' '))),
  );
  expect(found.map((output) => output.trim())).toEqual(Object.values(cases));
});

const SHELLS = [
  { shell: 'bash', flags: ['--norc'], setup: 'eval "$(drover completion bash)"' },
  { shell: 'zsh', flags: ['-f'], setup: 'autoload -U compinit; compinit -u -D; source <(drover completion zsh)' },
  { shell: 'fish', flags: ['--no-config'], setup: 'drover completion fish | source' },
];

test.for(SHELLS)('Tab completes an agent and a file in $shell', async ({ shell, flags, setup }, { skip }) => {
  if (!findProgram(shell)) skip();
  const lab = await openQuickLab();
  await seedNight(lab);
  lab.write('the-plan.md', '');
  const path = `PATH=${dirname(installShim(lab.home))}:${lab.env.PATH}`;
  lab.tmux('new-session', '-d', '-x', '200', '-c', lab.repo, 'env', path, shell, ...flags, '-i');
  const shows = (text: string | RegExp) => eventually(() => expect(lab.tmux('capture-pane', '-p')).toMatch(text));
  await shows(/\S/);
  lab.tmux('send-keys', `${setup}; echo ready | tr a-z A-Z`, 'Enter');
  await shows('READY');
  lab.tmux('send-keys', 'drover peek billing-l', 'Tab');
  await shows('drover peek billing-leader');
  lab.tmux('send-keys', 'C-u', 'drover swarm create --plan the-', 'Tab');
  await shows('--plan the-plan.md');
});
