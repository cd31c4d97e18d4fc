import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, unlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { signal as sendSignal } from '../../system/run.ts';
import { STATE_FOLDER } from './paths.ts';

/**
 * Runs a command and returns its output, with a last line such as `Exit code 1` if it failed.
 * As in the real programs it has a process session of its own, so it outlives a SIGKILL of the agent.
 */
export async function runShell(command: string, signal: AbortSignal): Promise<string> {
  // With a pipe, the command would die at its first write after the agent did.
  const file = join(homedir(), STATE_FOLDER, `${randomUUID()}.out`);
  const writer = openSync(file, 'a');
  const reader = openSync(file, 'r');
  unlinkSync(file);

  const child = spawn('/bin/sh', ['-c', command], { detached: true, stdio: ['ignore', writer, writer] });
  const kill = (): void => {
    if (child.pid) sendSignal(-child.pid, 'SIGKILL');
  };
  signal.addEventListener('abort', kill);
  try {
    const [code, killedBy] = await once(child, 'exit');
    const output = readFileSync(reader, 'utf8').trimEnd();
    return code === 0 ? output : `${output}\n${killedBy ? `Killed by ${killedBy}` : `Exit code ${code}`}`.trimStart();
  } finally {
    signal.removeEventListener('abort', kill);
    closeSync(writer);
    closeSync(reader);
  }
}
