import type { Evidence } from '../../src/agents/observe/verdict.ts';
import type { FinishedCall } from '../../src/providers/calls.ts';
import type { Dialog } from '../../src/providers/screens/reading.ts';
import type { Agent, Message } from '../../src/store/schema.ts';
import { type Loop, loopOf } from '../../src/watchdog/agent/loops/loop.ts';
import { assess, type Suspicion, withFingerprint } from '../../src/watchdog/agent/loops/suspicion.ts';
import type { Progress } from '../../src/watchdog/agent/progress.ts';
import type { Duty } from '../../src/watchdog/agent/situation.ts';
import { MINUTE, sight } from './situations.ts';

/** What is wrong with the service that all the agents of a night share, and until when. */
export interface Service {
  outageUntil: number;
  loggedOutUntil: number;
  cappedUntil: number;
  capSaysWhen: boolean;
}

/** A turn that makes one call over and over: to no end, to wait for something, or after each of its edits. */
type Repeating = { why: 'loop' | 'poll' | 'edit'; since: number };

export const CALL_MS = 20_000;
const REPEATS = 6;

export type Doing =
  | { is: 'idle' | 'hung' | 'quit' | 'crashed' | 'closed' | 'orphaned' | 'failed' | 'logged-out' }
  | { is: 'working'; until: number; silent: boolean; repeating?: Repeating }
  | { is: 'capped'; resetsAt: number | null }
  | { is: 'asking'; dialog: Dialog };

/** An agent program as it really is, which the watchdog knows only through `evidence`. */
export class SimulatedAgent {
  doing: Doing = { is: 'idle' };
  draft: { text: string; by: 'person' | 'program' } | null = null;
  attached = false;
  /** How many of its next launches crash, turns hang, loop or fail, turns end with the task open, and Enters are lost. */
  flaws = { crashes: 0, hangs: 0, loops: 0, failures: 0, forgets: 0, deaf: 0 };
  /** Its last turn did not get to its end. */
  unfinished = false;
  hiddenUntil = 0;
  hungAt = 0;
  turns = 0;
  duty: Duty | null = null;
  mail: Message[] = [];
  progress: Progress | null = null;
  suspicion: Suspicion | null = null;

  constructor(
    public row: Agent,
    private readonly service: Service,
  ) {}

  get alive(): boolean {
    return !['quit', 'crashed', 'closed', 'orphaned'].includes(this.doing.is);
  }

  get isWell(): boolean {
    return this.doing.is === 'idle' && !this.draft && !this.duty && !this.unfinished && this.mail.length === 0;
  }

  startTurn(now: number, length = 3 * MINUTE, silent = false): void {
    const { outageUntil, loggedOutUntil, cappedUntil, capSaysWhen } = this.service;
    this.turns++;
    this.unfinished = true;
    if (now < loggedOutUntil) this.doing = { is: 'logged-out' };
    else if (now < cappedUntil) this.doing = { is: 'capped', resetsAt: capSaysWhen ? cappedUntil : null };
    else if (now < outageUntil || this.spend('failures')) this.doing = { is: 'failed' };
    else if (this.spend('hangs')) [this.doing, this.hungAt] = [{ is: 'hung' }, now];
    else if (this.spend('loops'))
      this.doing = { is: 'working', until: Number.POSITIVE_INFINITY, silent, repeating: { why: 'loop', since: now } };
    else this.doing = { is: 'working', until: now + length, silent };
  }

  get repeating(): Repeating | undefined {
    return this.doing.is === 'working' ? this.doing.repeating : undefined;
  }

  /** What the watchdog makes of its calls and its files. */
  loop(now: number): Loop | null {
    const { why, since = now } = this.repeating ?? {};
    if (now < this.hiddenUntil) return null;
    const made = Math.max(0, Math.floor((now - since) / CALL_MS));
    const calls = Array.from({ length: Math.min(made, 20) }, (_, back): FinishedCall => {
      const at = since + (made - back) * CALL_MS;
      return { key: 'test', purpose: why === 'poll' ? 'waits' : 'acts', startedAt: at, at };
    }).reverse();
    const actedAt = this.row.history.loop?.at ?? 0;
    const look = (known: Suspicion | null) => assess(known, [calls], actedAt <= now ? actedAt : 0, REPEATS);
    let found = look(this.suspicion);
    if (found.reading)
      found = look(withFingerprint(found.suspicion, { print: why === 'edit' ? `${made}` : '', untouched: false }, now));
    this.suspicion = found.suspicion;
    return found.loop && loopOf(found.loop, '`npm test`', true);
  }

  advance(now: number): void {
    if (this.doing.is !== 'working' || now < this.doing.until) return;
    this.doing = { is: 'idle' };
    this.unfinished = false;
    if (!this.spend('forgets')) this.duty = null;
  }

  spend(flaw: keyof SimulatedAgent['flaws']): boolean {
    return this.flaws[flaw] > 0 && this.flaws[flaw]-- > 0;
  }

  evidence(now: number): Evidence {
    const { doing, draft } = this;
    if (now < this.hiddenUntil) return { kind: 'doubt', reason: 'tmux did not answer' };
    const see = (reading: Parameters<typeof sight>[0], toolCpuMs = 0) => {
      const atRest = ['idle', 'errored', 'capped'].includes(reading.state ?? '');
      const typed = draft &&
        reading.state !== 'blocked' && { composer: draft.text, ...(atRest && { state: 'draft' as const }) };
      return sight({ content: `turn ${this.turns}`, ...reading, ...typed }, { toolCpuMs }, this.attached);
    };
    switch (doing.is) {
      case 'quit':
        return { kind: 'ended', status: 0, signal: null };
      case 'crashed':
        return { kind: 'ended', status: null, signal: '9' };
      case 'closed':
        return { kind: 'gone', cause: 'pane' };
      case 'orphaned':
        return { kind: 'gone', cause: 'server-crash' };
      case 'working':
        return doing.silent ? see({ state: 'working' }, now / 2) : see({ state: 'working', content: String(now) });
      case 'hung':
        return see({ state: 'working' });
      case 'failed':
        return see({ state: 'errored', errorKind: 'passing' });
      case 'logged-out':
        return see({ state: 'errored', errorKind: 'auth' });
      case 'capped':
        return see({ state: 'capped', resetsAt: doing.resetsAt, evidence: `resets ${doing.resetsAt}` });
      case 'asking':
        return see({ state: 'blocked', dialog: doing.dialog });
      case 'idle':
        return see({ state: 'idle' });
    }
  }
}
