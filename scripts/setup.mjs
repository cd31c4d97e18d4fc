// Gets a fresh clone ready: checks the programs drover needs, then installs dependencies if they are missing or stale.
import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installIfStale } from './install.mjs';

const INSTALLERS = [
  ['brew', 'brew install'],
  ['apt-get', 'sudo apt-get install'],
  ['dnf', 'sudo dnf install'],
  ['pacman', 'sudo pacman -S'],
  ['apk', 'sudo apk add'],
];

requireVersion('Node', process.version, [20, 19], 'Get it from https://nodejs.org');
requireVersion('git', output('git', '--version'), [2, 38], installHint('git'));
requireVersion('tmux', output('tmux', '-V'), [3, 2], installHint('tmux'));
installIfStale(dirname(dirname(fileURLToPath(import.meta.url))), ['--ignore-scripts']);

function output(program, flag) {
  return spawnSync(program, [flag], { encoding: 'utf8' }).stdout?.trim() ?? '';
}

function installHint(name) {
  const found = INSTALLERS.find(([program]) => output(program, '--version') !== '');
  return found ? `Install it: ${found[1]} ${name}` : `Install ${name} with your system's package manager.`;
}

function requireVersion(name, text, [major, minor], hint) {
  const found = /(\d+)\.(\d+)/.exec(text);
  // A build from source reports no number, and is newer than any release.
  if (text !== '' && !found) return;
  if (found && (Number(found[1]) - major || Number(found[2]) - minor) >= 0) return;
  console.error(`drover needs ${name} ${major}.${minor} or newer; found ${text || 'none'}.\n  ${hint}`);
  process.exit(1);
}
