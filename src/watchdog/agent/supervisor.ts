import { isMetered } from '../../agents/allowance/allowance.ts';
import type { Context } from '../../agents/context.ts';
import { settle } from '../../agents/lifecycle/settle.ts';
import { Observer } from '../../agents/observe/observer.ts';
import { Probes } from '../../agents/observe/probes.ts';
import { markSeen } from '../../agents/state.ts';
import { recordUsage } from '../../agents/usage/record.ts';
import type { Records } from '../../providers/provider.ts';
import type { Agent } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { keepOnly } from '../../system/recent.ts';
import type { Pane } from '../../system/tmux/panes.ts';
import type { World, WorldReader } from '../world.ts';
import { perform, write } from './act.ts';
import { isPaneAction } from './actions.ts';
import { type Decision, decide } from './decide.ts';
import { LoopWatch } from './loops/watch.ts';
import type { Progress } from './progress.ts';
import { type Situation, situationOf, type Watch } from './situation.ts';

/** What a look at the agent found. */
type Observation = Pick<Situation, 'evidence' | 'loop'>;

/** After a longer wait for the store, what was seen of an agent is not acted on, and it is looked at again. */
const STALE_MS = 2000;

/** What a subagent uses does not show in its parent's records, so usage is read this often all the same. */
const USAGE_MS = 10_000;

export interface Outcome {
  /** When to look again, because a timed step is due then. */
  lookAt: number | null;
  /** The store may have changed. */
  acted: boolean;
}

/** Observes, decides and acts for one agent at a time. */
export class Supervisor {
  readonly #observer: Observer;
  readonly #loops: LoopWatch;
  readonly #progress = new Map<string, Progress | null>();
  readonly #usageRead = new Map<string, { progress: Records['progress']; at: number }>();

  constructor(
    private readonly ctx: Context,
    private readonly reader: WorldReader,
    private readonly watch: Watch,
  ) {
    this.#observer = new Observer(ctx, new Probes(ctx));
    this.#loops = new LoopWatch(ctx);
  }

  /** Forgets each agent's progress. Call it when nothing has been watching for a while, as after the machine slept. */
  forget(): void {
    this.#progress.clear();
  }

  keepOnly(names: ReadonlySet<string>): void {
    keepOnly(names, this.#progress);
    keepOnly(names, this.#usageRead);
    this.#observer.keepOnly(names);
  }

  /** `world` may be a moment old: a decision that changes anything is made again in the transaction that stores it. */
  async supervise(agent: Agent, world: World, panes: readonly Pane[] | null, changed: () => void): Promise<Outcome> {
    const ctx = this.ctx;
    const evidence = await this.#observer.look(agent, panes);
    const isStale = startWait();
    await this.#recordUsage(agent, evidence.kind === 'alive' ? evidence.records : {});
    if (isStale()) return { lookAt: Date.now(), acted: true };
    const loop = await this.#loops.look(agent, evidence, world);
    let decision: Decision | null = this.#decide(world, agent, { evidence, loop });
    const writes = changesAnything(agent, decision);
    if (writes) decision = await this.#decideAndCommit(agent, { evidence, loop });
    if (!decision) return { lookAt: Date.now(), acted: true };
    this.#progress.set(agent.name, decision.progress);
    if (writes) changed();

    const handle = { ctx, observer: this.#observer, agent: { ...agent, ...decision.changes } };
    for (const action of decision.actions.filter(isPaneAction)) await perform(handle, action);
    if (decision.actions.some(({ kind }) => ['relaunch', 'renew', 'retire'].includes(kind)))
      await settle(ctx, agent.name);
    return { lookAt: decision.lookAt, acted: decision.actions.length > 0 };
  }

  /** A spinner brings many looks with nothing new in the records. An agent with a limit on spending is read at each. */
  async #recordUsage(agent: Agent, records: Records): Promise<void> {
    const { progress } = records;
    const last = this.#usageRead.get(agent.name);
    const isSame = progress !== undefined && progress === last?.progress && performance.now() - last.at < USAGE_MS;
    if (isSame && agent.state === 'working' && !isMetered(agent.spec)) return;
    await recordUsage(this.ctx, agent, records);
    this.#usageRead.set(agent.name, { progress, at: performance.now() });
  }

  #decide(world: World, agent: Agent, observation: Observation): Decision {
    const progress = this.#progress.get(agent.name) ?? null;
    return decide(situationOf(this.ctx, world, agent, { ...observation, progress }, this.watch), Date.now());
  }

  /** Null if the evidence has grown old, or is of a launch that has been replaced or stopped meanwhile. */
  #decideAndCommit(seen: Agent, observation: Observation): Promise<Decision | null> {
    const isStale = startWait();
    return atomically(this.ctx.db, async (tx) => {
      if (isStale()) return null;
      const world = await this.reader.read(tx);
      const agent = world.agents.find(({ name }) => name === seen.name);
      if (agent?.generation !== seen.generation || agent.wanted !== 'running' || agent.pending) return null;
      const decision = this.#decide(world, agent, observation);
      await markSeen(tx, agent, decision.verdict.rule, decision.changes);
      const attempt = world.attempts.get(agent.name);
      for (const action of decision.actions)
        if (!isPaneAction(action)) await write(this.ctx, tx, { ...agent, ...decision.changes }, attempt, action);
      return decision;
    });
  }
}

/** Pressing keys counts as a change, so that it too is decided again on a fresh reading of the store. */
function changesAnything(agent: Agent, { changes, actions }: Decision): boolean {
  const differs = ([key, value]: [string, unknown]): boolean =>
    JSON.stringify(value) !== JSON.stringify(agent[key as keyof Agent]);
  return actions.length > 0 || Object.entries(changes).some(differs);
}

/** Returns what says whether the wait has been too long. */
function startWait(): () => boolean {
  const began = performance.now();
  return () => performance.now() - began > STALE_MS;
}
