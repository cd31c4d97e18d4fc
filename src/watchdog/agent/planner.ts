import type { Verdict } from '../../agents/observe/verdict.ts';
import type { JournalEvent } from '../../store/events.ts';
import type { NewEntry } from '../../store/journal.ts';
import type { Agent, AgentHistory, Ladder } from '../../store/schema.ts';
import type { Timings } from '../../system/config.ts';
import type { Action } from './actions.ts';
import type { Situation } from './situation.ts';

type LadderName = 'duty' | 'draft' | 'stall' | 'dialog' | 'dismissal' | 'overflow' | 'interrupt' | 'windDown';

/** One decision in the making. Rules read the situation from it, and add actions to it; they do nothing themselves. */
export class Planner {
  readonly situation: Situation;
  readonly agent: Agent;
  readonly timings: Timings;
  readonly now: number;
  readonly history: AgentHistory;
  readonly actions: Action[] = [];
  verdict: Verdict;
  lookAt: number | null = null;
  /** The problems that a person has been told of and that still hold. They become `history.told`. */
  readonly causes = new Set<string>();

  constructor(situation: Situation, verdict: Verdict, now: number) {
    this.situation = situation;
    this.agent = situation.agent;
    this.timings = situation.policy.timings;
    this.now = now;
    this.verdict = verdict;
    this.history = structuredClone(situation.agent.history);
  }

  /** When the agent came into the state that it is in now. */
  get since(): number {
    return this.agent.state === this.verdict.state ? Math.min(this.agent.since, this.now) : this.now;
  }

  /** The other running agents of the same program, which share its account and its outages. */
  get peers(): Agent[] {
    const { name, provider } = this.agent;
    return this.situation.herd.filter(
      (each) => each.name !== name && each.provider === provider && each.wanted === 'running',
    );
  }

  /** Whether that time has come. If not, the agent is looked at again then. */
  reached(time: number): boolean {
    if (this.now < time) this.lookAt = Math.min(this.lookAt ?? time, time);
    return this.now >= time;
  }

  /** Whether a problem has lasted that long while the watchdog was watching. */
  lasted(since: number, duration: number): boolean {
    return this.reached(Math.max(since, this.situation.policy.watchingSince) + duration);
  }

  /** How far the steps against the problem `key` have got. They start again if the last ones were for another. */
  ladder(name: LadderName, key: string): Ladder {
    const known = this.history[name];
    const ladder = known?.key === key ? known : { key, step: 0, at: this.now };
    ladder.at = Math.min(ladder.at, this.now);
    this.history[name] = ladder;
    return ladder;
  }

  climb(ladder: Ladder): void {
    ladder.step++;
    ladder.at = this.now;
  }

  add(...actions: Action[]): void {
    this.actions.push(...actions);
  }

  /** A journal entry, with the evidence for it. */
  entry(event: JournalEvent, text: string): NewEntry {
    const { state, rule, reason } = this.verdict;
    return { event, text, detail: { state, rule, reason } };
  }

  journal(event: JournalEvent, text: string): void {
    this.add({ kind: 'journal', entry: this.entry(event, text) });
  }

  wasTold(cause: string): boolean {
    return this.history.told?.includes(cause) ?? false;
  }

  /** Notes that the problem holds, and says whether it is new. A decision that does not note it forgets it. */
  isNews(cause: string): boolean {
    this.causes.add(cause);
    return !this.wasTold(cause);
  }

  alertOnce(event: JournalEvent, text: string, cause: string = event): void {
    if (this.isNews(cause)) this.journal(event, text);
  }

  /** Whether the mode allows a recovery; ask before spending any budget. In `observe`, it journals "it would WHAT". */
  mayIntervene(what: string): boolean {
    const { mode } = this.situation.policy;
    if (mode === 'observe' && this.isNews(`would ${what}`)) this.journal('would', `it would ${what}`);
    return mode === 'recover';
  }

  /** `mayIntervene` for steps, such as typing mail, that a team with --no-watchdog gets too. */
  mayType(what: string): boolean {
    return this.situation.policy.mode === 'mail-only' || this.mayIntervene(what);
  }
}
