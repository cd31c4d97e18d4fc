import { dirname, join, resolve } from 'node:path';
import { makeFolder } from '../files.ts';
import { ControlConnection, type ControlEvents } from './control.ts';
import { abandonControlSession, awaitHold, nextControlSession, openControlSession } from './control-session.ts';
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

  /** Stays unconnected if there is no server, or if a session ends meanwhile. */
  async connect(events: ControlEvents): Promise<void> {
    if (this.connected) return;
    const session = nextControlSession();
    // A slow hook of the user's can outlast the wait, and then the session is there all the same.
    const held = await openControlSession(this.socket, session).then(
      () => true,
      () => false,
    );
    const connection = new ControlConnection(this.socket, session, events);
    try {
      await connection.run([held ? awaitHold(session) : ['display-message', '-p', 'ready']]);
      this.#connection = connection;
    } catch {
      connection.close();
      await abandonControlSession(this.socket, session);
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
