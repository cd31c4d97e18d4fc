import { spawn } from 'node:child_process';

/**
 * Ctrl-C ends a test without its clean-up, and reaches no tmux server or watchdog. So a shell outside the terminal's
 * process group waits on a pipe, and runs sweep.ts on the sandbox if this process dies. Returns what calls that off.
 */
export function sweepIfKilled(dir: string): () => void {
  const sweep = [process.execPath, '--import', 'tsx', 'sweep.ts', dir];
  const waiter = spawn('/bin/sh', ['-c', 'read -r _ || exec "$@"', 'sh', ...sweep], {
    cwd: import.meta.dirname,
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  return () => void waiter.stdin.end('\n');
}
