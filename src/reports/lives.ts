import { kindOf } from '../store/events.ts';
import { isPersonsDoing } from '../store/journal.ts';
import type { Agent, AgentState, JournalEntry } from '../store/schema.ts';
import type { NamedRuling } from '../swarm/finish/failures.ts';
import { isoTime } from '../system/clock.ts';
import { isAgentState } from './activity.ts';

export interface StateChange {
  at: number;
  state: AgentState;
}

/** The states that one agent went through. A month has a million changes, so each is two list items and no object. */
export class Life {
  readonly #times: number[] = [];
  readonly #states: AgentState[] = [];

  constructor(
    public host: string,
    public team: string | null,
  ) {}

  note(at: number, state: AgentState): void {
    if (this.#states.at(-1) === state) return;
    // A clock that was set back must not make a stretch run backwards.
    this.#times.push(Math.max(at, this.#times.at(-1) ?? at));
    this.#states.push(state);
  }

  /** Each state in turn. The last one lasts until `end`. */
  *periods(end: number): Generator<{ from: number; to: number; state: AgentState }> {
    for (const [index, state] of this.#states.entries())
      yield { from: this.#times[index] ?? end, to: this.#times[index + 1] ?? end, state };
  }

  /** The changes between two times, with the one before and the one after them. */
  around(from: number, to: number): StateChange[] {
    const start = Math.max(0, this.#countBefore(from) - 1);
    const states = this.#states.slice(start, this.#countBefore(to + 1) + 1);
    return states.map((state, index) => ({ at: this.#times[start + index] ?? to, state }));
  }

  #countBefore(time: number): number {
    let [low, high] = [0, this.#times.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#times[middle] ?? time) < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** A hand-in that a gate did not accept. */
export interface SentBack {
  at: string;
  team: string;
  task: string;
  agent: string | null;
  gate: string;
  why: string;
}

/** What reports need of the journal. */
export interface Digest {
  lives: ReadonlyMap<string, Life>;
  /** Only the alerts, the interventions and what they are judged by, and what tells when the watchdog ran. */
  entries: readonly JournalEntry[];
  /** The teams in which something happened in the period. */
  teams: ReadonlySet<string>;
  sentBack: readonly SentBack[];
}

export const WATCH_EVENTS = ['watchdog-start', 'watchdog-stop'];

/** Takes the journal's entries in order, and keeps only a `Digest` of them. */
export class Digester {
  readonly #lives = new Map<string, Life>();
  readonly #entries: JournalEntry[] = [];
  readonly #teams = new Set<string>();
  readonly #sentBack: SentBack[] = [];

  /** The period begins at `from`. Earlier entries tell how things stood then. */
  constructor(private readonly from: number) {}

  add(entry: JournalEntry): void {
    const { at, agent, host, team, event, alert, detail } = entry;
    const { becomes, intervention, handsIn } = kindOf(event);
    // Pruning is no news of a team that was archived long ago.
    if (team !== null && at >= this.from && event !== 'pruned') this.#teams.add(team);
    const last = (detail?.gates as NamedRuling[] | undefined)?.at(-1);
    if (team !== null && last?.kind === 'reject')
      this.#sentBack.push({ at: isoTime(at), team, task: String(detail?.task), agent, gate: last.gate, why: last.why });
    if (intervention || event === 'gap') this.#entries.push(entry);
    else if (alert || handsIn || isPersonsDoing(entry) || WATCH_EVENTS.includes(event))
      this.#entries.push({ ...entry, detail: null });
    const state = event === 'state' ? detail?.state : becomes;
    if (agent === null || !isAgentState(state)) return;
    const life = this.#lives.get(agent) ?? new Life(host, team);
    this.#lives.set(agent, life);
    life.note(at, state);
  }

  /** An agent's own row has the last word, and outlasts a journal that was pruned. These agents come first. */
  finish(agents: readonly Pick<Agent, 'name' | 'host' | 'team' | 'state' | 'since' | 'wanted'>[]): Digest {
    const current = agents.map(({ name, host, team, state, since, wanted }): [string, Life] => {
      const life = Object.assign(this.#lives.get(name) ?? new Life(host, team), { host, team });
      life.note(since, wanted === 'running' ? state : 'stopped');
      return [name, life];
    });
    return {
      lives: new Map([...current, ...this.#lives]),
      entries: this.#entries,
      teams: this.#teams,
      sentBack: this.#sentBack,
    };
  }
}
