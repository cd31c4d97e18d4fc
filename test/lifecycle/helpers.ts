import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { findProgram } from '../../src/system/environment.ts';
import { shellLine } from '../../src/system/shell.ts';
import { ENTRY } from '../../src/system/shim.ts';
import { eventually, type Lab } from '../support/lab.ts';

export const DROVER = shellLine([process.execPath, ENTRY]);
export const SCRIPTED = shellLine([process.execPath, join(dirname(ENTRY), 'scripted-agent.js')]);

/** A shell that a person types at, in a new session of the tmux server on `socket`. */
export async function openShell(lab: Lab, session: string, socket = lab.env.DROVER_TMUX_SOCKET, unset = []) {
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-S', socket, ...args], { cwd: lab.repo, env: lab.env, encoding: 'utf8' }).trimEnd();
  const shell = ['env', ...unset.flatMap((name) => ['-u', name]), 'PS1=ready> ', 'bash', '--norc', '--noprofile'];
  const pane = tmux('new-session', '-d', '-P', '-F', '#{pane_id}', '-s', session, '-x', '150', '-y', '40', ...shell);
  const terminal = {
    pane,
    screen: () => tmux('capture-pane', '-p', '-J', '-t', pane),
    keys: (...keys) => tmux('send-keys', '-t', pane, ...keys),
    type(line) {
      terminal.keys('-l', line);
      terminal.keys('Enter');
    },
    shows: (text) => eventually(() => expect(terminal.screen()).toMatch(text)),
  };
  await terminal.shows('ready>');
  return terminal;
}

/** A terminal that is outside tmux as far as anything in it can tell. A second server emulates it. */
export function openTerminal(lab: Lab) {
  return openShell(lab, 'terminal', join(lab.dir, 'terminal'), ['TMUX', 'TMUX_PANE']);
}

/** A PATH of one folder that holds only these of the machine's programs, and whatever the test writes to ../bin. */
export function onlyPrograms(lab: Lab, ...programs: string[]) {
  const bin = join(lab.dir, 'bin');
  mkdirSync(bin, { recursive: true });
  for (const program of programs) symlinkSync(findProgram(program), join(bin, program));
  return bin;
}

/** A stand-in program on the returned PATH. It records its arguments, folder and environment, then runs `then`. */
export function recorder(lab: Lab, name: string, then = 'exit 0') {
  const out = join(lab.dir, `${name}.ran`);
  const script = `#!/bin/sh\nenv > '${out}.env'\nprintf '%s\\0' "$(pwd -P)" "$@" > '${out}'\n${then}\n`;
  const path = lab.write(`../bin/${name}`, script, 0o755);
  return {
    PATH: `${dirname(path)}:${lab.env.PATH}`,
    ran() {
      const [cwd, ...args] = readFileSync(out, 'utf8').split('\0').slice(0, -1);
      const entries = readFileSync(`${out}.env`, 'utf8').split('\n');
      return { cwd, args, env: Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/, 2))) };
    },
  };
}

export function screenFile(fixture: string) {
  return fileURLToPath(new URL(`../fixtures/screens/${fixture}.ansi`, import.meta.url));
}

/** Shell commands that paint a recorded screen and keep it there. */
export function showing(fixture: string) {
  return `${shellLine(['cat', screenFile(fixture)])}; exec sleep 600`;
}

export function sessions(lab: Lab) {
  return lab.tmux('list-sessions', '-F', '#{session_name}').split('\n');
}

export function heard(lab: Lab, text: string) {
  return eventually(() => expect(lab.timesHeard(text), text).toBe(1));
}
