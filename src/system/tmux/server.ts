import { dirname, join, resolve } from 'node:path';
import { makeFolder } from '../files.ts';
import { ControlConnection, type ControlEvents } from './control.ts';
import { abandonControlSession, awaitHold, openControlSession, startHold } from './control-session.ts';
import { type Command, runOnce } from './transport.ts';

/** One tmux server, reached through a control connection while there is one and through a new client otherwise. */
export class Tmux {
  readonly socket: string;
  #connection: ControlConnection | null = null;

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

  /** Starts no server. A try also fails if any session ends meanwhile, and leaves nothing behind then. */
  async connect(events: ControlEvents): Promise<void> {
    if (this.connected) return;
    const session = await openControlSession(this.socket);
    let connection: ControlConnection | undefined;
    try {
      await startHold(this.socket, session);
      connection = new ControlConnection(this.socket, session, events);
      await connection.run([awaitHold(session)]);
      this.#connection = connection;
    } catch (error) {
      connection?.close();
      await abandonControlSession(this.socket, session);
      throw error;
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
