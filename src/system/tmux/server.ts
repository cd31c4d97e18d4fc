import { dirname, join, resolve } from 'node:path';
import { waitFor } from '../clock.ts';
import { makeFolder } from '../files.ts';
import { ControlConnection, type ControlEvents, closeOrphanSessions } from './control.ts';
import { type Command, runOnce, TMUX_TIMEOUT_MS } from './transport.ts';

/** One tmux server, reached through a control connection while there is one and through a new client otherwise. */
export class Tmux {
  readonly socket: string;
  #connection: ControlConnection | null = null;
  /** The newest connection, even if it never got an answer. */
  #attempt: ControlConnection | null = null;

  constructor(socket: string) {
    this.socket = socket;
  }

  get connected(): boolean {
    return this.#connection?.open ?? false;
  }

  /** Runs the commands as one unit: no other client's command comes between them, and a failure skips the rest. */
  run(...commands: Command[]): Promise<string> {
    return this.#connection?.open ? this.#connection.run(commands) : runOnce(this.socket, commands);
  }

  /** Does nothing if there is no server. */
  async connect(events: ControlEvents): Promise<void> {
    if (this.connected) return;
    // Before 3.7, tmux crashes if a session or a client goes while a control client is connecting.
    await waitFor(() => this.#attempt?.gone ?? true, TMUX_TIMEOUT_MS, 5);
    await closeOrphanSessions(this.socket).catch(() => {});
    const connection = new ControlConnection(this.socket, events);
    this.#attempt = connection;
    try {
      await connection.run([['display-message', '-p', 'ready']]);
      this.#connection = connection;
    } catch {
      connection.close();
    }
  }

  disconnect(): void {
    this.#connection?.close();
  }

  /** tmux makes the socket's folder only when it chooses the path itself. */
  prepareSocket(): void {
    makeFolder(dirname(this.socket), 0o700);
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
