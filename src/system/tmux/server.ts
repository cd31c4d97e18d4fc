import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Command, NoServerError, runOnce, wasDropped } from './transport.ts';
import { ServerWatch } from './watch.ts';

/** As many as fit on one client's command line, with room to spare. */
const READS_PER_CLIENT = 40;

interface Read {
  commands: Command[];
  answer: Promise<string>;
  resolve(output: string | Promise<string>): void;
}

/** One tmux server, reached through ordinary clients that attach to no session. */
export class Tmux {
  readonly socket: string;
  readonly watch: ServerWatch;
  readonly #reads = new Map<string, Read>();

  constructor(socket: string) {
    this.socket = socket;
    this.watch = new ServerWatch(socket);
  }

  /** Runs the commands as one unit: no other client's command comes between them, and a failure skips the rest. */
  run(...commands: Command[]): Promise<string> {
    return runOnce(this.socket, commands);
  }

  /** The same for commands that hold a user's text. */
  runPiped(...commands: Command[]): Promise<string> {
    return runOnce(this.socket, commands, true);
  }

  /** The same for commands that change nothing. Starting a client is most of the cost, so those asked together share one. */
  read(...commands: Command[]): Promise<string> {
    const key = JSON.stringify(commands);
    const same = this.#reads.get(key);
    if (same) return same.answer;
    if (this.#reads.size === 0) setImmediate(() => this.#startReads());
    let resolve: Read['resolve'] = () => {};
    const answer = new Promise<string>((settle) => {
      resolve = settle;
    });
    this.#reads.set(key, { commands, answer, resolve });
    return answer;
  }

  #startReads(): void {
    const waiting = [...this.#reads.values()];
    this.#reads.clear();
    while (waiting.length > 0) {
      const reads = waiting.splice(0, READS_PER_CLIENT);
      const border = randomUUID();
      const joined = reads.flatMap(({ commands }) => [['display-message', '-p', border], ...commands]).slice(1);
      const outputs = this.run(...joined).then((output) => output.split(`${border}\n`));
      for (const [index, { commands, resolve }] of reads.entries()) {
        // One failure skips the rest, so each then asks for itself.
        const alone = (error: unknown): Promise<string> => {
          if (error instanceof NoServerError || (reads.length === 1 && !wasDropped(error))) throw error;
          return this.run(...commands);
        };
        resolve(outputs.then((each) => each[index] ?? '', alone));
      }
    }
  }

  /** tmux makes the socket's folder only when it chooses the path itself. */
  prepareSocket(): void {
    mkdirSync(dirname(this.socket), { recursive: true, mode: 0o700 });
  }
}

/** The socket of the tmux that the caller is inside, if any. */
export function enclosingSocket(env: NodeJS.ProcessEnv = process.env): string | null {
  return env.TMUX?.replace(/,\d+,-?\d+$/, '') || null;
}

export function defaultSocket(env: NodeJS.ProcessEnv = process.env): string {
  const usual = join(env.TMUX_TMPDIR || '/tmp', `tmux-${process.getuid?.() ?? 0}`, 'default');
  return resolve(env.DROVER_TMUX_SOCKET || enclosingSocket(env) || usual);
}
