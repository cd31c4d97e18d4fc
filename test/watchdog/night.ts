import assert from 'node:assert/strict';
import type { Dialog } from '../../src/providers/screens/reading.ts';
import type { Action } from '../../src/watchdog/agent/actions.ts';
import { decide } from '../../src/watchdog/agent/decide.ts';
import type { Mode } from '../../src/watchdog/agent/situation.ts';
import { CALL_MS, type Service, SimulatedAgent } from './simulated-agent.ts';
import { agentRow, isAlert, MINUTE, policy, queued, START, timings } from './situations.ts';

export const FAULTS = [
  ...['work', 'build', 'crash', 'crash-loop', 'quit', 'close', 'server-crash', 'hang', 'error', 'forget'],
  ...['outage', 'logout', 'cap', 'vague-cap', 'permission', 'trust', 'typing', 'stray-text', 'probe-failure'],
  ...['sleep', 'clock-back', 'watchdog-restart', 'hold', 'loop', 'poll', 'edit', 'near-budget', 'budget'],
] as const;

export interface Script {
  agents: { worker: boolean; recover: boolean; trust: boolean }[];
  /** `size` is a count or a number of ten minutes, as fits the fault. */
  faults: { minute: number; agent: number; kind: (typeof FAULTS)[number]; size: number }[];
}

const HOUR = 60 * MINUTE;
/** Long enough after the last fault for every budget to be spent. */
const MORNING = 24 * HOUR;

/** Plays a night through `decide`, with no look that it did not ask for or an event did not cause, and checks every action. */
export class Night {
  now = START;
  readonly seen = new Set<string>();
  readonly #service: Service = { outageUntil: 0, loggedOutUntil: 0, cappedUntil: 0, capSaysWhen: true };
  readonly #agents: SimulatedAgent[];
  /** An alert is `stale` once its agent has finished a turn. */
  readonly #alerts: { agent: string; event: string; stale?: boolean }[] = [];
  readonly #revivals = new Map<string, number[]>();
  #watchingSince = START;
  #heldUntil = 0;
  /** The limit on spending of each agent that has met one, and when a person lifts it. */
  readonly #limits = new Map<SimulatedAgent, { level: 'near' | 'out'; end: number }>();
  #faults = 0;
  #nudges = 0;
  /** When the last fault was injected. */
  #struckAt = START;

  constructor(private readonly script: Script) {
    this.#agents = script.agents.map(({ worker, recover, trust }, index) => {
      const row = agentRow(`a${index}`, worker ? { team: 't', slot: index + 1 } : {});
      Object.assign(row.spec, { trust, onStall: recover ? 'recover' : 'notify' });
      return new SimulatedAgent(row, this.#service);
    });
  }

  play(): void {
    let next = this.#round();
    let minute = 0;
    for (const fault of this.script.faults.toSorted((a, b) => a.minute - b.minute)) {
      const at = this.now + (fault.minute - minute) * MINUTE;
      minute = fault.minute;
      next = this.#runUntil(next, at);
      this.#inject(fault);
      next = this.#round();
    }
    this.#runUntil(next, this.now + MORNING);
    this.#checkMorning();
  }

  #runUntil(first: number, end: number): number {
    let next = first;
    for (let rounds = 0; next < end; rounds++) {
      assert(rounds < 5000, 'the watchdog never comes to rest');
      this.now = next;
      next = this.#round();
    }
    this.now = end;
    return next;
  }

  /** Looks at every agent, and returns when to look again. */
  #round(): number {
    const times = [this.#heldUntil];
    const mode: Mode = this.now < this.#heldUntil ? 'held' : 'recover';
    const rules = policy({ mode, watchingSince: this.#watchingSince });
    for (const agent of this.#agents.filter(({ row }) => row.wanted === 'running')) {
      agent.advance(this.now);
      if (agent.isWell) for (const alert of this.#alerts) alert.stale ||= alert.agent === agent.row.name;
      const { row, mail, duty, progress } = agent;
      const evidence = agent.evidence(this.now);
      const herd = this.#agents.map((each) => each.row);
      const loop = agent.loop(this.now);
      // Only a loop's steps are played for a team's member here, and not the closing of its dialogs.
      const own = loop && row.team ? { ...rules, unanswered: 'wait' as const } : rules;
      const allowance = this.#allowanceOf(agent);
      const decision = decide(
        { agent: row, evidence, progress, allowance, loop, mail, duty, herd, policy: own },
        this.now,
      );
      agent.row = { ...row, ...decision.changes };
      agent.progress = decision.progress;
      if (decision.verdict.state === 'stalled')
        assert.equal(agent.doing.is, 'hung', 'a healthy agent was called stalled');
      const isLooping = agent.repeating?.why === 'loop';
      for (const action of decision.actions) {
        this.#check(agent, action, mode, isLooping);
        this.#apply(agent, action);
      }
      this.#checkStopped(agent);
      const changed =
        decision.actions.length > 0 ||
        row.state !== agent.row.state ||
        JSON.stringify(row.history) !== JSON.stringify(agent.row.history);
      // Nothing more can happen to one that is stalled for good, however often it is sampled.
      const settled = agent.row.state === 'stalled' && this.now - agent.row.since > HOUR;
      if (changed) times.push(this.now + 500);
      times.push(
        (!settled && decision.lookAt) || 0,
        agent.hiddenUntil,
        this.#limits.get(agent)?.end ?? 0,
        this.#followRepeats(agent),
        agent.doing.is === 'working' ? agent.doing.until : 0,
      );
    }
    return Math.min(...times.filter((time) => time > this.now));
  }

  #allowanceOf(agent: SimulatedAgent) {
    const { level, end = 0 } = this.#limits.get(agent) ?? {};
    return level && this.now < end ? { level, why: 'its budget is spent' } : null;
  }

  /** Even with no hook, and a program that misses its keys, a turn does not outlast its budget by a minute. */
  #checkStopped(agent: SimulatedAgent): void {
    if (this.#allowanceOf(agent)?.level !== 'out' || agent.doing.is !== 'working' || agent.draft) return;
    assert(this.now - Math.max(this.#struckAt, this.#heldUntil, agent.hiddenUntil) < MINUTE, 'it went on spending');
  }

  /** A loop that may be broken is broken in time. Returns when to look at the next call, or 0 if nothing can come of it. */
  #followRepeats(agent: SimulatedAgent): number {
    const { repeating, row, draft } = agent;
    if (!repeating) return 0;
    const obstacles = [this.#struckAt, this.#heldUntil, agent.hiddenUntil, row.history.loop?.at ?? 0];
    const repeats = (this.now - Math.max(repeating.since, ...obstacles)) / CALL_MS;
    if (repeating.why === 'loop' && !draft && (row.team || row.spec.onStall === 'recover'))
      assert(repeats <= 15, 'a loop went on');
    return repeats <= 20 ? this.now + Math.max(1, -repeats) * CALL_MS : 0;
  }

  /** The safety rules. */
  #check(agent: SimulatedAgent, action: Action, mode: Mode, isLooping: boolean): void {
    const { doing, draft, row } = agent;
    this.seen.add(action.kind === 'journal' ? action.entry.event : action.kind);
    if (action.kind === 'journal' && action.entry.event === 'loop') assert(isLooping, 'work was taken for a loop');
    if (action.kind === 'journal' || action.kind === 'quote') return;
    assert(this.now >= agent.hiddenUntil, `${action.kind} on an agent in doubt`);
    const quiet = action.kind === 'withdraw' || (action.kind === 'tell-leader' && action.filed);
    if (mode === 'held')
      assert(quiet || (action.kind === 'retire' && doing.is === 'quit'), `${action.kind} during a hold`);
    if (this.#allowanceOf(agent)?.level === 'out') {
      const startsTurn = ['deliver', 'enter', 'renew'].includes(action.kind) || action.type === 'nudge';
      assert(!startsTurn || action.kind === 'withdraw', `${action.kind} past the budget`);
      const endsTurn = action.kind === 'interrupt' || (action.kind === 'relaunch' && agent.alive);
      if (endsTurn) {
        assert(doing.is === 'working' || doing.is === 'hung' || draft?.by === 'program', `${action.kind} at rest`);
        return;
      }
    }
    switch (action.kind) {
      case 'relaunch': {
        const hungFor = this.now - agent.hungAt;
        const asked = doing.is === 'hung' && row.spec.onStall === 'recover' && hungFor >= timings.stall;
        assert(
          asked || doing.is === 'crashed' || doing.is === 'orphaned',
          `an agent that is ${doing.is} was restarted`,
        );
        const recent = [...(this.#revivals.get(row.name) ?? []), ...(asked ? [] : [this.now])].filter(
          (at) => this.now - at < HOUR,
        );
        assert(recent.length <= 3, 'the breaker did not open');
        this.#revivals.set(row.name, recent);
        break;
      }
      case 'retire':
        assert(!agent.alive, 'a living agent was retired');
        break;
      case 'interrupt':
      case 'renew':
        assert(
          row.spec.onStall === 'recover' ? doing.is === 'hung' || isLooping : isLooping && row.team,
          `${action.kind} on an agent that is ${doing.is}`,
        );
        assert(action.kind !== 'renew' || !draft, 'a new conversation cost half-typed text');
        break;
      case 'enter':
        assert(
          draft?.by === 'program' && row.team !== null && doing.is !== 'asking',
          "Enter reached a dialog or a person's text",
        );
        break;
      case 'deliver':
        assert(agent.alive && !draft && doing.is !== 'asking', 'mail reached a dialog or a draft');
        break;
      case 'choose':
        assert(
          action.dialog.kind === 'trust' && row.spec.trust && action.label === 'Trust',
          'an approval that nobody gave',
        );
        break;
      case 'mail':
        assert(agent.unfinished || agent.duty, 'an idle agent with no work was nudged');
        assert.match(action.text, /automatic, and is no answer or approval/);
        if (doing.is === 'capped') assert(this.now >= (doing.resetsAt ?? 0), 'a capped agent was woken early');
        assert(++this.#nudges <= 160 * this.#faults * this.#agents.length, 'nudges have no budget');
        break;
    }
  }

  #apply(agent: SimulatedAgent, action: Action): void {
    const { now } = this;
    switch (action.kind) {
      case 'journal':
        if (isAlert(action.entry)) this.#alerts.push({ agent: agent.row.name, event: action.entry.event });
        break;
      case 'relaunch':
        agent.row = {
          ...agent.row,
          generation: agent.row.generation + 1,
          state: 'starting',
          since: now,
          launchedAt: now,
        };
        agent.doing = { is: agent.spend('crashes') ? 'crashed' : 'idle' };
        agent.draft = null;
        agent.mail = action.cutOff ? [queued('restarted')] : agent.mail.filter(({ type }) => type !== 'nudge');
        break;
      case 'retire':
        agent.row = { ...agent.row, wanted: 'stopped', state: action.state };
        break;
      case 'mail':
        agent.mail = [...agent.mail, queued(action.type, action.text)];
        break;
      case 'withdraw':
        agent.mail = agent.mail.filter(({ type }) => type !== action.type);
        break;
      case 'renew':
        agent.row = {
          ...agent.row,
          generation: agent.row.generation + 1,
          state: 'starting',
          since: now,
          launchedAt: now,
        };
        agent.doing = { is: 'idle' };
        agent.mail = [queued('restarted')];
        break;
      case 'take-task':
      case 'pass-task':
        agent.duty = null;
        break;
      case 'deliver':
        agent.mail = agent.mail.filter(({ type }) => action.only === 'nudges' && type !== 'nudge');
        agent.startTurn(now);
        break;
      case 'enter':
        if (agent.spend('deaf')) break;
        agent.draft = null;
        agent.startTurn(now);
        break;
      case 'interrupt':
        if (!agent.spend('deaf')) agent.doing = { is: 'idle' };
        break;
      case 'choose':
        agent.doing = { is: 'working', until: now + MINUTE, silent: false };
        break;
    }
  }

  #inject({ agent: index, kind, size }: Script['faults'][number]): void {
    const agent = this.#agents[index % this.#agents.length] as SimulatedAgent;
    const length = size * 10 * MINUTE;
    const end = this.now + length;
    this.#faults++;
    this.#struckAt = this.now;
    if (kind === 'sleep' || kind === 'clock-back' || kind === 'watchdog-restart') {
      const jump = { sleep: 6 * length, 'clock-back': -length, 'watchdog-restart': 0 }[kind];
      this.now += jump;
      this.#watchingSince = this.now;
      this.#struckAt = this.now;
      for (const each of this.#agents)
        Object.assign(each, { progress: null, suspicion: null, hungAt: each.hungAt + Math.min(jump, 0) });
      if (jump < 0) this.#revivals.clear();
    } else if (kind === 'hold') this.#heldUntil = end;
    else if (kind.endsWith('budget')) this.#limits.set(agent, { level: kind === 'budget' ? 'out' : 'near', end });
    else if (kind === 'probe-failure') agent.hiddenUntil = end;
    else if (kind === 'server-crash')
      for (const each of this.#agents.filter(({ alive }) => alive)) each.doing = { is: 'orphaned' };
    else if (kind === 'outage') this.#service.outageUntil = end;
    else if (kind === 'logout') this.#service.loggedOutUntil = end;
    else if (kind.endsWith('cap')) Object.assign(this.#service, { cappedUntil: end, capSaysWhen: kind === 'cap' });
    const shared = ['outage', 'logout', 'cap', 'vague-cap'].includes(kind);
    for (const each of shared ? this.#agents : [agent]) if (each.alive) this.#strike(each, kind, size, shared);
  }

  #strike(agent: SimulatedAgent, kind: Script['faults'][number]['kind'], size: number, shared: boolean): void {
    const flaw = (
      { 'crash-loop': 'crashes', hang: 'hangs', loop: 'loops', error: 'failures', forget: 'forgets' } as const
    )[kind as string];
    if (flaw) agent.flaws[flaw] = size;
    if (kind === 'crash' || kind === 'crash-loop') agent.doing = { is: 'crashed' };
    if (kind === 'quit' || kind === 'close') agent.doing = { is: kind === 'quit' ? 'quit' : 'closed' };
    if (agent.draft || (agent.doing.is !== 'idle' && agent.doing.is !== 'working')) return;
    if (kind === 'typing' || kind === 'stray-text') {
      agent.attached = kind === 'typing';
      // The watchdog hears of a client that attaches, unless it cannot see the pane at all.
      if (agent.attached && this.now < agent.hiddenUntil) agent.attached = false;
      else agent.draft = { text: 'half a thought', by: kind === 'typing' ? 'person' : 'program' };
      agent.flaws.deaf = size - 1;
      this.#round();
      agent.attached = false;
    } else if (kind === 'permission' || kind === 'trust') {
      const choices = ['Trust', 'Yes', 'Wait'].map((label) => ({ label, selected: label === 'Yes' }));
      agent.doing = {
        is: 'asking',
        dialog: { kind, text: `${kind} ${this.#faults}?`, choices, layout: 'column' } satisfies Dialog,
      };
    } else if (shared || flaw || ['work', 'build', 'poll', 'edit', 'near-budget', 'budget'].includes(kind)) {
      if (agent.row.team) agent.duty ??= { kind: 'task', key: String(this.#faults), task: 'x' };
      agent.startTurn(this.now, size * 10 * MINUTE, kind === 'build');
      if (agent.doing.is === 'working' && (kind === 'poll' || kind === 'edit'))
        agent.doing.repeating ??= { why: kind, since: this.now };
      // Delivering the message that starts a turn stores this.
      agent.row = { ...agent.row, state: 'working', since: this.now };
    }
  }

  /** Every fault has ended in recovery or in an alert, and alerts do not repeat. */
  #checkMorning(): void {
    for (const { doing, row, isWell } of this.#agents) {
      const byPerson = doing.is === 'quit' || doing.is === 'closed';
      const shared = doing.is === 'failed' || doing.is === 'logged-out';
      const told = this.#alerts.filter(({ agent, stale }) => !stale && (shared || agent === row.name));
      assert(isWell || byPerson || told.length > 0, `${row.name} was left ${doing.is}, and nobody was told`);
      for (const event of new Set(told.map((alert) => alert.event))) {
        const count = this.#alerts.filter((alert) => alert.agent === row.name && alert.event === event).length;
        const causes = this.script.faults.reduce(
          (sum, { kind, size }) => sum + (/hang|^loop/.test(kind) ? size : 1),
          0,
        );
        assert(count <= causes, `${row.name} had ${count} "${event}" alerts for ${causes} causes`);
      }
    }
  }
}
