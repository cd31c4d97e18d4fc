import type { Agent } from '../../store/schema.ts';
import { awaitsPlan } from '../../store/teams.ts';
import { keepOnly } from '../../system/recent.ts';
import type { Pane } from '../../system/tmux/panes.ts';
import type { World } from '../world.ts';
import { modeOf } from './situation.ts';

/** How often an agent that prints nothing is looked at. Its records, or who has its terminal, can still change. */
const BACKSTOP_MS = { resting: 60_000, other: 2000 };
/** With many agents, the resting ones share one such look a second. */
const BACKSTOP_PER_AGENT_MS = 1000;
/** The time between two looks at a busy agent grows by this for each busy agent, which keeps the total cost level. */
const GAP_PER_BUSY_AGENT_MS = 40;
/** How soon an agent is looked at after an action, which may not have got through, as to a pane in copy mode. */
const RETRY_MS = 300;

interface Look {
  at: number;
  facts: string;
  dueAt: number;
  /** The pane had only just printed, as one with a spinner always has. */
  printing: boolean;
  /** Stays false if the look threw, as on a full disk, so that it is made again. */
  ended: boolean;
}

/** Whether the watchdog has anything to do for this agent, now or later. */
export function needsWatching(agent: Agent): boolean {
  if (agent.pending) return true;
  return agent.wanted === 'running' && (agent.state !== 'lost' || agent.history.restoring === true);
}

/** Says when an agent is worth a look: a look costs a capture and a parse, and most agents are quiet most of the time. */
export class Schedule {
  readonly #looks = new Map<string, Look>();

  /** When the agent should next be looked at, if nothing more happens to it. */
  dueAt(agent: Agent, pane: Pane | undefined, world: World, busyAgents: number): number {
    const last = this.#looks.get(agent.name);
    if (!last?.ended || Date.now() < last.at || last.facts !== factsOf(agent, pane, world)) return 0;
    // tmux gives the time of a pane's last output in whole seconds.
    const printed = pane !== undefined && pane.activityAt + 1000 > last.at;
    const waitedFor = world.mail.has(agent.name) || world.attempts.get(agent.name)?.phase === 'verifying';
    const gap = agent.state === 'working' && last.printing && !waitedFor ? busyAgents * GAP_PER_BUSY_AGENT_MS : 0;
    return printed ? Math.min(last.at + gap, last.dueAt) : last.dueAt;
  }

  /** Call as a look begins, so that what changes during it leads to another. */
  begin(agent: Agent, pane: Pane | undefined, world: World, now: number): void {
    const resting = (agent.state === 'idle' || agent.state === 'lost') && !agent.spec.liveness && !agent.background;
    // Looks that fall due together share one listing of the panes and the processes.
    const every = resting
      ? Math.max(BACKSTOP_MS.resting, BACKSTOP_PER_AGENT_MS * world.agents.length)
      : BACKSTOP_MS.other;
    const dueAt = Math.round(now / every + 1) * every;
    const printing = pane !== undefined && now - pane.activityAt < 2000;
    this.#looks.set(agent.name, { at: now, facts: factsOf(agent, pane, world), dueAt, printing, ended: false });
  }

  end(name: string, lookAt: number | null, acted: boolean): void {
    const look = this.#looks.get(name);
    if (!look) return;
    look.ended = true;
    look.dueAt = Math.min(look.dueAt, lookAt ?? look.dueAt, acted ? Date.now() + RETRY_MS : look.dueAt);
  }

  keepOnly(names: ReadonlySet<string>): void {
    keepOnly(names, this.#looks);
  }

  clear(): void {
    this.#looks.clear();
  }
}

/** Fields whose change makes the watchdog read the pane again. */
function factsOf(agent: Agent, pane: Pane | undefined, world: World): string {
  const attempt = world.attempts.get(agent.name);
  const team = world.teams.find(({ name }) => name === agent.team);
  return [
    ...[agent.generation, agent.state, agent.placement?.exit?.status, agent.placement?.exit?.signal],
    ...[pane?.pid, pane?.death?.status, pane?.death?.signal, pane?.death === null, pane?.attached, pane?.inMode],
    pane?.endsUnattached,
    ...[attempt?.id, attempt?.phase, modeOf(world, team), team?.status, team && awaitsPlan(team)],
    world.mail.get(agent.name)?.at(-1)?.id,
    world.mail.get(agent.name)?.length,
    world.allowances.get(agent.name)?.map(({ level, why, until }) => [level, why, until]),
  ].join();
}
