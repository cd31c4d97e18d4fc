import { aboutAgent, record } from '../../store/journal.ts';
import type { Agent } from '../../store/schema.ts';
import { keepOnly } from '../../system/recent.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { loadEnvironment } from '../launch/environment.ts';
import { type Liveness, probe } from './liveness.ts';

interface ProbeResult {
  generation: number;
  /** When the next probe is due, on the monotonic clock. Never, while one runs. */
  dueAt: number;
  failure: string | null;
  warning: string | null;
}

/** Runs the users' liveness probes in the background, so that a look never waits for one. */
export class Probes {
  readonly #results = new Map<string, ProbeResult>();

  constructor(private readonly ctx: Context) {}

  /** Why the latest probe called the agent dead; null if it did not. It starts the next probe when that is due. */
  failure(agent: Agent, pane: Pane): string | null {
    const { liveness } = agent.spec;
    if (!liveness || agent.state === 'starting') return null;
    let latest = this.#results.get(agent.name);
    if (latest?.generation !== agent.generation) {
      latest = { generation: agent.generation, dueAt: 0, failure: null, warning: null };
      this.#results.set(agent.name, latest);
    }
    if (performance.now() >= latest.dueAt) void this.#renew(agent, liveness, pane, latest);
    return latest.failure;
  }

  keepOnly(names: ReadonlySet<string>): void {
    keepOnly(names, this.#results);
  }

  async #renew(agent: Agent, liveness: Liveness, pane: Pane, latest: ProbeResult): Promise<void> {
    const ctx = this.ctx;
    latest.dueAt = Number.POSITIVE_INFINITY;
    try {
      const panes = 'command' in liveness ? [] : await listPanes(ctx.tmux(agent.socket), pane.sessionId);
      const identity = { DROVER_AGENT: agent.name, DROVER_PID: String(agent.placement?.process.pid) };
      const env = { ...loadEnvironment(ctx.home, agent.name), ...identity };
      const life = await probe(liveness, panes ?? [pane], { cwd: agent.spec.cwd, env });
      latest.failure = life.alive ? null : life.reason;
      const warning = life.alive ? life.warning : null;
      if (warning && warning !== latest.warning)
        await record(ctx.db, aboutAgent(agent), { event: 'liveness-warning', text: warning });
      latest.warning = warning;
    } catch {
      // A probe that could not run does not show that the agent is dead.
      latest.failure = null;
    }
    latest.dueAt = performance.now() + ctx.config.timings.probe;
  }
}
