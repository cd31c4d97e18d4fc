import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { waitFor } from '../clock.ts';
import { neutralEnv } from '../environment.ts';
import { type Command, clientFlags, commandArgs, SERVER_LOST } from './transport.ts';

const CHANNEL = 'drover-pane-died';
/** What a pane of drover's runs when it dies. Every watchdog on that server hears it. */
export const RING: Command = ['wait-for', '-S', CHANNEL];

/** When each window last printed, who is attached and what is dead. It is several times cheaper than a listing. */
const PULSE = '#{S:#{session_attached}#{W: #{window_activity}#{P:#{pane_dead}}};}';
/** How many pulses one client gives. Starting a client costs as much as five of them. */
const BEATS = 25;
/** How long the clients of a server that is gone are given to say how it went. */
const LAST_WORD_MS = 2000;

export interface WatchEvents {
  /** The pulse has changed. */
  pulsed(): void;
  /** A pane has died, or the server has ended or is about to. */
  rang(): void;
}

interface Client {
  process: ChildProcess;
  /** Null until the server has answered it. */
  serverPid: number | null;
}

/**
 * Follows a server through two ordinary clients, which attach to no session: one waits for a pane to die, and one
 * prints the pulse. A control-mode client would do both, but its mere presence lets everyday commands crash tmux.
 */
export class ServerWatch {
  /** The latest pulse; null while none is coming. */
  pulse: string | null = null;
  readonly #clients = new Set<Client>();
  readonly #crashed = new Set<number>();
  #bell: Client | null = null;
  #pacer: { client: Client; everyMs: number } | null = null;
  #wanted: { everyMs: number; events: WatchEvents } | null = null;

  constructor(private readonly socket: string) {}

  /** Starts whichever client is missing. It starts no server. */
  keep(everyMs: number, events: WatchEvents): void {
    const isNew = this.#wanted === null;
    this.#wanted = { everyMs, events };
    this.#bell ??= this.#startBell(isNew);
    // The slower client runs out by itself: tmux never frees the commands of one that is killed.
    if (!this.#pacer || everyMs < this.#pacer.everyMs) this.#startPacer(everyMs);
  }

  /** A server does not end while it has clients, so call this as soon as it has no other reason to stay. */
  stop(): void {
    this.#wanted = this.#bell = this.#pacer = this.pulse = null;
    for (const { process } of this.#clients) process.kill();
  }

  /** Whether that server, which is gone, went without a goodbye to the clients that it had. */
  async sawCrash(serverPid: number): Promise<boolean> {
    const isOver = (): boolean =>
      this.#crashed.has(serverPid) || ![...this.#clients].some((client) => client.serverPid === serverPid);
    await waitFor(isOver, LAST_WORD_MS, 10);
    return this.#crashed.has(serverPid);
  }

  /** The first one rings once itself, which lets go of any that a killed watchdog left waiting. */
  #startBell(first: boolean): Client {
    const bell = this.#start([...(first ? [RING] : []), say(''), ['wait-for', CHANNEL]], {
      ended: () => {
        if (this.#bell !== bell) return;
        this.#bell = null;
        if (bell.serverPid !== null) this.#wanted?.events.rang();
      },
    });
    return bell;
  }

  #startPacer(everyMs: number): void {
    const beat = [say(PULSE), ['run-shell', '-d', String(everyMs / 1000)]];
    let left = BEATS;
    const client = this.#start(Array.from({ length: BEATS }, () => beat).flat(), {
      heard: (pulse) => {
        if (this.#pacer?.client !== client || !this.#wanted) return;
        // The next starts during this one's last pause, so that a crash always has a witness.
        if (--left === 0) this.#startPacer(this.#wanted.everyMs);
        if (pulse === this.pulse) return;
        this.pulse = pulse;
        this.#wanted.events.pulsed();
      },
      ended: () => {
        if (this.#pacer?.client === client) this.#pacer = this.pulse = null;
      },
    });
    this.#pacer = { client, everyMs };
  }

  #start(commands: Command[], on: { heard?(text: string): void; ended(): void }): Client {
    const args = [...clientFlags(this.socket), ...commandArgs(commands)];
    const process = spawn('tmux', args, { cwd: '/', env: neutralEnv(), stdio: ['ignore', 'pipe', 'pipe'] });
    const client: Client = { process, serverPid: null };
    this.#clients.add(client);
    let errors = '';
    process.stderr?.setEncoding('utf8').on('data', (text: string) => {
      errors += text;
    });
    const read = (line: string): void => {
      // Any other line is from a hook of the user's.
      const [, pid, text = ''] = /^drover (\d+):(.*)$/.exec(line) ?? [];
      if (pid === undefined) return;
      client.serverPid = Number(pid);
      on.heard?.(text);
    };
    if (process.stdout) createInterface(process.stdout).on('line', read);
    // One that cannot start is closed too, and the next `keep` tries again.
    process.on('error', () => {});
    process.on('close', () => {
      // A server that is closing turns new clients away with the same words, so only one that it had answered counts.
      if (client.serverPid !== null && errors.includes(SERVER_LOST)) this.#crashed.add(client.serverPid);
      this.#clients.delete(client);
      on.ended();
    });
    return client;
  }
}

function say(format: string): Command {
  return ['display-message', '-p', `drover #{pid}:${format}`];
}
