import { type ChildProcess, spawn } from 'node:child_process';
import { neutralEnv } from './environment.ts';

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  input?: string;
  timeoutMs?: number;
  /** Keeps only about this many characters from the end of each stream. */
  keep?: number;
  /** Is given each piece of the standard output as it comes. */
  watch?: (text: string) => void;
  /** End it if this process is interrupted. Its own process group keeps a Ctrl-C from reaching it. */
  interruptible?: boolean;
}

export interface RunResult {
  /** Null when a signal ended it. */
  status: number | null;
  stdout: string;
  stderr: string;
  timedOut: boolean;
}

/** How long to wait for output after the exit: a daemon that the program started may hold the pipes open for ever. */
const DRAIN_MS = 1000;
const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const interruptible = new Set<ChildProcess>();

/** Runs a program to its end, in a process group that a timeout ends whole. Rejects only if it cannot start. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  return new Promise((resolve, reject) => {
    // Before the program starts, or a signal could come in between.
    if (options.interruptible) catchInterrupts();
    const child = spawn(program, args, { cwd: options.cwd, env: options.env ?? neutralEnv(), detached: true });
    if (options.interruptible) interruptible.add(child.once('close', () => interruptible.delete(child)));
    const result: RunResult = { status: null, stdout: '', stderr: '', timedOut: false };
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].setEncoding('utf8').on('data', (text: string) => {
        result[stream] = options.keep ? (result[stream] + text).slice(-options.keep) : result[stream] + text;
      });
    }
    if (options.watch) child.stdout.on('data', options.watch);
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(options.input);

    const expire = (): void => {
      result.timedOut = true;
      if (child.pid !== undefined) signal(-child.pid, 'SIGKILL');
    };
    let timer =
      options.timeoutMs === undefined ? undefined : setTimeout(expire, Math.min(options.timeoutMs, 2 ** 31 - 1));
    child.on('error', (error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on('exit', () => {
      clearTimeout(timer);
      const letGo = (): void => {
        child.stdout.destroy();
        child.stderr.destroy();
      };
      // setImmediate lets output that is already waiting be read first.
      timer = setTimeout(() => setImmediate(letGo), DRAIN_MS);
    });
    child.on('close', (status) => {
      clearTimeout(timer);
      resolve({ ...result, status });
    });
  });
}

function catchInterrupts(): void {
  for (const name of INTERRUPTS) if (!process.listeners(name).includes(interrupted)) process.on(name, interrupted);
}

function interrupted(name: NodeJS.Signals): void {
  // A process that handles the signal goes on, and would take the killed program for one that failed.
  if (process.listenerCount(name) > 1) return;
  for (const { pid } of interruptible) if (pid !== undefined) signal(-pid, 'SIGKILL');
  process.off(name, interrupted);
  process.kill(process.pid, name);
}

/** Sends a signal to a process that may have ended already, or be out of reach; the caller checks what is left. */
export function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {}
}
