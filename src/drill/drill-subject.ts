import { setTimeout as sleep } from 'node:timers/promises';
import { Observer } from '../agents/observe/observer.ts';
import { judge, type LiveEvidence, type Verdict } from '../agents/observe/verdict.ts';
import type { ScreenState } from '../providers/screens/reading.ts';
import { getAgent } from '../store/agents.ts';
import type { Agent } from '../store/schema.ts';
import { waitFor } from '../system/clock.ts';
import { capturePane, type Frame, paneText } from '../system/tmux/panes.ts';
import type { Tmux } from '../system/tmux/server.ts';
import type { ModelRequest } from '../testkit/model/script.ts';
import { perform } from '../watchdog/agent/act.ts';
import type { Stage } from './stage.ts';

export const SUBJECT = 'drill';

/** How long the program is given to start, or to send a request. */
const ACTION_MS = 90_000;
/** How long a state that should last is watched for flicker. */
const STEADY_MS = 1000;

export interface Read {
  verdict: Verdict;
  live: LiveEvidence;
}

/** The program was in a known state, and drover read another. */
export class Misreading extends Error {
  constructor(
    readonly expected: ScreenState,
    readonly verdict: Verdict,
    readonly frame: Frame | null,
  ) {
    super(`read as ${verdict.state} by the rule "${verdict.rule}", not as ${expected}`);
  }
}

/** The agent being drilled. It is driven by drover's own commands and watchdog, and read as the watchdog reads it. */
export class Subject {
  readonly #observer: Observer;
  readonly #aborted: Promise<never>;

  constructor(
    readonly stage: Stage,
    readonly provider: string,
    /** How long a screen may take to be read rightly. */
    readonly patienceMs: number,
    readonly signal: AbortSignal,
  ) {
    this.#observer = new Observer(stage.ctx);
    this.#aborted = new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    this.#aborted.catch(() => {});
  }

  get tmux(): Tmux {
    return this.stage.ctx.tmux(this.stage.env.DROVER_TMUX_SOCKET ?? '');
  }

  agent(): Promise<Agent> {
    return getAgent(this.stage.ctx.db, SUBJECT);
  }

  async drover(...args: string[]): Promise<string> {
    this.signal.throwIfAborted();
    const running = this.stage.drover(args, { timeoutMs: 2 * ACTION_MS });
    const { status, stdout, stderr } = await Promise.race([running, this.#aborted]);
    if (status !== 0) throw new Error(stderr.replace(/^drover: /, '').trim() || `drover ${args[0]} failed`);
    return stdout;
  }

  /** Sends a message, and returns once it is confirmed and the model has it. */
  async send(text: string): Promise<ModelRequest> {
    const { id } = JSON.parse(await this.drover('send', SUBJECT, text, '--wait', `${ACTION_MS}ms`, '--json'));
    return this.request(id);
  }

  request(text: string): Promise<ModelRequest> {
    const find = (): ModelRequest | undefined => this.stage.model.requests.find(({ input }) => input.includes(text));
    return this.until(find, 'the message never reached the model');
  }

  async until<T>(probe: Parameters<typeof waitFor<T>>[0], otherwise: string): Promise<T> {
    const found = await waitFor(() => (this.signal.aborted ? this.#aborted : probe()), ACTION_MS, 100);
    if (found === null) throw new Error(otherwise);
    return found;
  }

  /** Waits for text that the model said, which shows that the screen has caught up whatever drover makes of it. */
  async shows(text: string): Promise<void> {
    const pane = (await this.agent()).placement?.pane ?? '';
    await this.until(async () => (await paneText(this.tmux, pane)).includes(text), `"${text}" never showed`);
  }

  /** Waits until it is read as `state`. With `enough`, that must hold of the look too. */
  async reads(state: ScreenState, enough: (read: Read) => unknown = () => true): Promise<Read> {
    const right = async (): Promise<Read | null> => {
      const { verdict, live } = await this.look();
      return live && verdict.state === state && enough({ verdict, live }) ? { verdict, live } : null;
    };
    return (await waitFor(right, this.patienceMs, 100)) ?? this.#expect(state);
  }

  /** The same, and every look for a moment afterwards must agree. */
  async readsSteadily(state: ScreenState, enough?: (read: Read) => unknown): Promise<Read> {
    let read = await this.reads(state, enough);
    for (const end = performance.now() + STEADY_MS; performance.now() < end; ) {
      await sleep(100);
      read = await this.#expect(state);
    }
    return read;
  }

  /** Waits until that holds. A program that is starting can be idle, load its MCP servers, and be idle again. */
  async settlesAs(state: ScreenState): Promise<Read> {
    const steady = (): Promise<Read | null> =>
      this.readsSteadily(state).catch((error: unknown) => (error instanceof Misreading ? null : Promise.reject(error)));
    return (await waitFor(steady, this.patienceMs, 0)) ?? this.#expect(state);
  }

  async look(): Promise<{ verdict: Verdict; live: LiveEvidence | null }> {
    this.signal.throwIfAborted();
    const agent = await this.agent();
    const evidence = await this.#observer.look(agent);
    const verdict = judge(agent, evidence, this.stage.ctx.config.timings, Date.now());
    return { verdict, live: evidence.kind === 'alive' ? evidence : null };
  }

  async interrupt(): Promise<void> {
    await perform({ ctx: this.stage.ctx, observer: this.#observer, agent: await this.agent() }, { kind: 'interrupt' });
  }

  async frame(): Promise<Frame | null> {
    const pane = (await this.agent().catch(() => null))?.placement?.pane;
    return pane ? capturePane(this.tmux, pane).catch(() => null) : null;
  }

  async #expect(state: ScreenState): Promise<Read> {
    const { verdict, live } = await this.look();
    if (live && verdict.state === state) return { verdict, live };
    throw new Misreading(state, verdict, await this.frame());
  }
}
