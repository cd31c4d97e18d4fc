import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { neutralEnv } from '../environment.ts';
import { readIfExists } from '../files.ts';
import type { Pane } from './panes.ts';
import type { Tmux } from './server.ts';
import { clientFlags, commandArgs, SERVER_LOST } from './transport.ts';

// Only a client can tell a crashed server from a closed one, and a watchdog takes a moment to connect to a new one.
// So a launch leaves a client of its own, which outlives the command and writes what it hears to a file.

/** Ten seconds in all. It leaves at the first beat that finds the pane gone, so it keeps no server running. */
const BEATS = { count: 40, seconds: '0.25' };

/** Does nothing if this process is watching the server itself. */
export function leaveWitness(tmux: Tmux, pane: Pane, path: string): void {
  // Under `exit-unattached`, any client would keep the server running.
  if (tmux.watch.pulse !== null || pane.endsUnattached === 'exit-unattached') return;
  const beat = [
    ['has-session', '-t', pane.id],
    ['run-shell', '-d', BEATS.seconds],
  ];
  const commands = [['display-message', '-p', 'server #{pid}'], ...Array(BEATS.count).fill(beat).flat()];
  const args = [...clientFlags(tmux.socket), ...commandArgs(commands)];
  try {
    const log = openSync(path, 'w', 0o600);
    const client = spawn('tmux', args, { cwd: '/', env: neutralEnv(), detached: true, stdio: ['ignore', log, log] });
    client.on('error', () => {}).unref();
    closeSync(log);
  } catch {
    // The program is running already, so a full disk must not fail its launch.
  }
}

/** A server that is closing turns new clients away with the words of a crash, so it must have answered first. */
export function witnessedCrash(path: string, serverPid: number): boolean {
  const heard = readIfExists(path) ?? '';
  return heard.includes(`server ${serverPid}\n`) && heard.includes(SERVER_LOST);
}
