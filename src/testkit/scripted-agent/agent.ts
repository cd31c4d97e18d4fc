import { messageOf } from '../../system/errors.ts';
import { askModel } from './client.ts';
import type { Options } from './options.ts';
import { runShell } from './shell.ts';
import type { Transcript } from './transcript.ts';

export interface Turn {
  startedAt: number;
  /** The part of the model's reply that has come so far. */
  streamed: string;
  abort: AbortController;
}

interface Person {
  /** Called after each change that shows on the screen. */
  show(): void;
  allows(command: string): Promise<boolean>;
}

/** Runs turns: asks the model, runs its commands, and records both. It knows nothing of the terminal. */
export class Agent {
  turn: Turn | null = null;
  /** Messages sent during a turn. They go to the model with its next request. */
  readonly queued: string[] = [];
  backgroundCommands = 0;
  private readonly quitting = new AbortController();

  constructor(
    private readonly options: Options,
    readonly transcript: Transcript,
    private readonly person: Person,
  ) {}

  send(message: string): void {
    this.queued.push(message);
    if (!this.turn) void this.work();
  }

  /** Runs a person's own command, without asking and without the model. */
  async runDirectly(command: string): Promise<void> {
    this.transcript.add('note', `! ${command}`);
    this.transcript.add('note', await runShell(command, this.quitting.signal).catch(messageOf));
    this.person.show();
  }

  interrupt(): void {
    this.turn?.abort.abort();
  }

  /** Ends every command that is still running. */
  quit(): void {
    this.interrupt();
    this.quitting.abort();
  }

  private async work(): Promise<void> {
    while (this.queued.length > 0) {
      const turn: Turn = { startedAt: Date.now(), streamed: '', abort: new AbortController() };
      this.turn = turn;
      try {
        while (await this.step(turn)) turn.abort.signal.throwIfAborted();
      } catch (error) {
        if (turn.abort.signal.aborted) this.transcript.add('note', 'Interrupted.');
        else this.transcript.add('error', `Error: the connection failed (${messageOf(error)})`);
      }
    }
    this.turn = null;
    this.person.show();
  }

  /** One request and what it leads to. Returns whether the turn goes on. */
  private async step(turn: Turn): Promise<boolean> {
    for (const message of this.queued.splice(0)) this.transcript.add('user', message);
    this.person.show();
    const { beforeRequest } = this.options;
    const added = beforeRequest && (await runShell(beforeRequest, turn.abort.signal));
    turn.abort.signal.throwIfAborted();
    if (added) this.transcript.add('user', `<system-reminder>${added}</system-reminder>`);
    const answer = await askModel(this.options, this.transcript.rows, turn.abort.signal, (text) => {
      turn.streamed = text;
    });
    turn.streamed = '';
    if (answer.type !== 'call') {
      this.transcript.add(answer.type, answer.text, answer.used);
      return false;
    }

    this.transcript.add('call', answer.command, answer.used);
    const { askAbout } = this.options;
    if (askAbout !== null && answer.command.includes(askAbout) && !(await this.person.allows(answer.command))) {
      this.transcript.add('result', 'The user refused this command.');
      return false;
    }
    this.person.show();
    const result = answer.background
      ? this.runInBackground(answer.command)
      : await runShell(answer.command, turn.abort.signal).catch(messageOf);
    this.transcript.add('result', result);
    return true;
  }

  private runInBackground(command: string): string {
    this.backgroundCommands++;
    void runShell(command, this.quitting.signal)
      .catch(messageOf)
      .then((output) => {
        this.backgroundCommands--;
        this.send(`<system-reminder>A background command ended.\n${output}</system-reminder>`);
      });
    return 'The command is running in the background.';
  }
}
