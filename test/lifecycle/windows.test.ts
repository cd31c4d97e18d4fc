import { expect, test } from 'vitest';
import { claude } from '../../src/providers/claude/index.ts';
import { loadProviders } from '../../src/providers/registry.ts';
import { windowsTerminalArgs } from '../../src/system/windows.ts';

const oldConsole = {
  platform: 'win32',
  env: {},
  isTerminal: true,
  hasProgram: (name) => name === 'wt',
  ancestors: () => ['cmd.exe', 'explorer.exe'],
};
const inTerminal = { ancestors: () => ['pwsh.exe', 'WindowsTerminal.exe'] };

test.each([
  ['the old console', {}, 'windows-terminal'],
  ['an inherited WT_SESSION', { env: { WT_SESSION: 'x' } }, 'windows-terminal'],
  [
    'Windows Terminal too far above',
    { ancestors: () => [...Array(12).fill('cmd.exe'), 'WindowsTerminal.exe'] },
    'windows-terminal',
  ],
  ['Windows Terminal, forced', { ...inTerminal, env: { SWARPH_FORCE_WT: '1' } }, 'windows-terminal'],
  ['Windows Terminal', inTerminal, 'run'],
  ['a relaunch that was forced', { env: { DROVER_FORCE_WT: '1', DROVER_WIN_ACK: '1' } }, 'run'],
  ["swarph's acknowledgement", { env: { SWARPH_WIN_ACK: '1' } }, 'run'],
  ['Linux', { platform: 'linux', env: { DROVER_FORCE_WT: '1' } }, 'run'],
  ['no wt', { hasProgram: () => false }, 'warn'],
  ['a pipe', { isTerminal: false }, 'warn'],
  ['a multiplexer', { env: { TMUX: 'x' } }, 'warn'],
  ['a swarph launch', { env: { SWARPH_SPAWN: '1' } }, 'warn'],
])('Claude in %s', (_, changes, kind) => {
  expect(claude.beforeInPlace({ ...oldConsole, ...changes }).kind).toBe(kind);
});

test('no other provider has a step of its own', () => {
  expect([...loadProviders({}).values()].filter((each) => each.beforeInPlace).map(({ name }) => name)).toEqual([
    'claude',
  ]);
});

test('a semicolon in an argument does not start a second command of wt', () => {
  expect(windowsTerminalArgs('C:\\a;b', ['node', 'fix it; now'])).toEqual([
    '-d',
    'C:\\a\\;b',
    '--',
    'node',
    'fix it\\; now',
  ]);
});
