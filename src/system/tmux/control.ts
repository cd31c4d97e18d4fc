import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { neutralEnv } from '../environment.ts';
import { abandonControlSession, attachControlSession, closeControlSession } from './control-session.ts';
import {
  type Command,
  clientFlags,
  commandArgs,
  commandLine,
  NO_START,
  TMUX_TIMEOUT_MS,
  tmuxError,
} from './transport.ts';

export interface ControlEvents {
  /** A pane died, or a window, session or client came or went. */
  changed(): void;
  /** The server died without saying goodbye. */
  crashed(): void;
}

interface Request {
  /** What the command after the request prints. A request's own number of replies depends on what it does. */
  sentinel: string;
  lines: string[];
  failure: string | null;
  finish(failure: string | null): void;
}

/** How long a client is given to leave by itself. */
const LEAVE_MS = 1000;

/** One control-mode client. It sits in a session of its own, so it never counts as a person watching an agent. */
export class ControlConnection {
  open = true;
  readonly #client: ChildProcessWithoutNullStreams;
  readonly #session: string;
  readonly #events: ControlEvents;
  readonly #requests: Request[] = [];
  #block: { id: string; lines: string[] } | null = null;

  /** `session` is the id of the session that was made for it. */
  constructor(socket: string, session: string, events: ControlEvents) {
    this.#events = events;
    this.#session = session;
    const args = [...clientFlags(socket), NO_START, '-C', ...commandArgs(attachControlSession(session))];
    this.#client = spawn('tmux', args, { cwd: '/', env: neutralEnv() });
    let partial = '';
    this.#client.stdout.setEncoding('utf8').on('data', (text: string) => {
      const lines = (partial + text).split('\n');
      partial = lines.pop() ?? '';
      for (const line of lines) this.#read(line);
    });
    this.#client.stderr.resume();
    // tmux may run a client's input ahead of its command line, so requests wait until that is answered.
    this.#client.stdin.on('error', () => {}).cork();
    this.#client.on('error', () => this.close()).on('close', () => this.close());
    // A client that a person detached could not take its session with it.
    this.#client.on('close', () => void abandonControlSession(socket, session));
  }

  run(commands: readonly Command[]): Promise<string> {
    return new Promise((resolve, reject) => {
      if (!this.open) return reject(tmuxError('the connection closed'));
      const timer = setTimeout(() => this.close(), TMUX_TIMEOUT_MS);
      const request: Request = {
        sentinel: randomUUID(),
        lines: [],
        failure: null,
        finish(failure) {
          clearTimeout(timer);
          if (failure === null) resolve(request.lines.map((line) => `${line}\n`).join(''));
          else reject(tmuxError(failure));
        },
      };
      this.#requests.push(request);
      this.#client.stdin.write(`${commandLine(commands)}\ndisplay-message -p ${request.sentinel}\n`);
    });
  }

  close(): void {
    if (!this.open) return;
    this.open = false;
    this.#client.stdin.end(`${commandLine(closeControlSession(this.#session))}\n`);
    setTimeout(() => this.#client.kill(), LEAVE_MS).unref();
    for (const request of this.#requests.splice(0)) request.finish('the connection closed');
    this.#events.changed();
  }

  #read(line: string): void {
    if (!this.open) return;
    const block = this.#block;
    if (block) {
      // Only the exact id ends a block, so a captured screen cannot end it early.
      if (line === `%end ${block.id}` || line === `%error ${block.id}`)
        this.#endBlock(block, line.startsWith('%error'));
      else block.lines.push(line);
    } else if (line.startsWith('%begin ')) {
      this.#block = { id: line.slice('%begin '.length), lines: [] };
    } else if (line.startsWith('%exit')) {
      if (line.includes('unexpectedly')) this.#events.crashed();
      this.close();
    } else if (line.startsWith('%session-changed ') && line.split(' ')[1] !== this.#session) {
      this.close();
    } else if (/^%(sessions-changed|unlinked-window-(close|renamed)|client-)/.test(line)) {
      this.#events.changed();
    }
  }

  #endBlock(block: { id: string; lines: string[] }, failed: boolean): void {
    this.#block = null;
    this.#client.stdin.uncork();
    const [request] = this.#requests;
    // Blocks flagged 0 answer the command line and the user's hooks, not a request.
    if (!request || !block.id.endsWith(' 1')) return;
    if (block.lines[0] === request.sentinel) this.#requests.shift()?.finish(request.failure);
    else if (failed) request.failure = block.lines.join(' ');
    else request.lines = request.lines.concat(block.lines);
  }
}
