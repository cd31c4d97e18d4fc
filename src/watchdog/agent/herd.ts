import type { Context } from '../../agents/context.ts';
import { settle } from '../../agents/lifecycle/settle.ts';
import { isOperatedOn } from '../../store/operator.ts';
import type { Agent } from '../../store/schema.ts';
import { keepOnly } from '../../system/recent.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import type { Jobs } from '../jobs.ts';
import type { World, WorldReader } from '../world.ts';
import { needsWatching, Schedule } from './schedule.ts';
import type { Watch } from './situation.ts';
import { Supervisor } from './supervisor.ts';

// A server's pulse is a cheap summary of its panes, which changes when one prints, dies or is attached to.

/** How often panes are listed anyway, since some changes, such as entering copy mode, do not show in the pulse. */
const LIST_EVERY_MS = { least: 5000, perPane: 75 };
/** How long a listing is reused for more looks, while the pulse stays the same. */
const LISTING_FRESH_MS = 1000;

/** A server's last listing, which holds until its pulse changes or a pane dies. */
interface CachedListing {
  pulse: string;
  panes: Pane[] | null;
  listedAt: number;
  /** When an agent is due a look, or the panes must be listed all the same. */
  until: number;
}

export interface HerdEvents {
  /** Something happened in tmux. */
  tmuxChanged(): void;
  /** The store was written. */
  storeChanged(): void;
}

/** Watches each tmux server that has agents, and starts a look at each agent that is due one. */
export class Herd {
  readonly #supervisor: Supervisor;
  readonly #schedule = new Schedule();
  /** The servers that are being watched. */
  readonly #servers = new Set<string>();
  readonly #listings = new Map<string, CachedListing>();
  /** Counts the times that a listing was outdated by something that the pulse had yet to show. */
  #outdated = 0;
  /** Lost agents are looked at once, in case it was a reboot that took them. */
  readonly #checked = new Set<string>();

  constructor(
    private readonly ctx: Context,
    private readonly jobs: Jobs,
    reader: WorldReader,
    private readonly watch: Watch,
    private readonly events: HerdEvents,
  ) {
    this.#supervisor = new Supervisor(ctx, reader, watch);
  }

  /** Makes every agent due a look. After a `gap` in watching, what was seen of their progress is forgotten too. */
  refresh(gap: boolean): void {
    this.#schedule.clear();
    this.#dropListings();
    if (gap) this.#supervisor.forget();
  }

  /** Forgets the agents that have been removed. */
  keepOnly({ agents }: World): void {
    const names = new Set(agents.map(({ name }) => name));
    keepOnly(names, this.#checked);
    keepOnly(this.#servers, this.#listings);
    this.#schedule.keepOnly(names);
    this.#supervisor.keepOnly(names);
  }

  /** The store has changed, so any agent may be due a look. */
  storeChanged(): void {
    for (const listing of this.#listings.values()) listing.until = 0;
  }

  #dropListings(): void {
    this.#outdated++;
    this.#listings.clear();
  }

  /** `world` gives the newest reading of the store, which may change while a server is asked for its panes. */
  survey(world: () => World, pulseMs: number): void {
    const agents = world().agents.filter((agent) => this.#isWatched(agent, world()));
    for (const agent of agents) {
      if (agent.pending && !isOperatedOn(agent)) this.jobs.start(jobOf(agent), () => settle(this.ctx, agent.name));
    }
    const sockets = new Set(agents.map(({ socket }) => socket));
    for (const socket of sockets) {
      this.#servers.add(socket);
      this.jobs.start(`tmux ${socket}`, () => this.#surveyServer(socket, world, pulseMs));
    }
    for (const socket of this.#servers) {
      if (sockets.has(socket)) continue;
      this.#servers.delete(socket);
      this.ctx.tmux(socket).watch.stop();
    }
  }

  #isWatched(agent: Agent, world: World): boolean {
    if (needsWatching(agent)) return true;
    if (agent.wanted !== 'running') return false;
    return world.attempts.has(agent.name) || (this.watch.restoreAfter !== null && !this.#checked.has(agent.name));
  }

  async #surveyServer(socket: string, current: () => World, pulseMs: number): Promise<false> {
    const tmux = this.ctx.tmux(socket);
    const [outdated, started] = [this.#outdated, Date.now()];
    const { pulse } = tmux.watch;
    const last = this.#listings.get(socket);
    const cached = last?.pulse === pulse && started >= last.listedAt ? last : null;
    if (cached && started < cached.until) {
      this.#follow(socket, cached.panes, pulseMs);
      return false;
    }

    // If the listing fails, each look asks tmux itself, and finds out whether the server is slow or gone.
    const { panes, listedAt } =
      cached && started - cached.listedAt < LISTING_FRESH_MS
        ? cached
        : { panes: await listPanes(tmux).catch(() => null), listedAt: started };
    this.#follow(socket, panes, pulseMs);

    const [world, now] = [current(), Date.now()];
    const byId = new Map(panes?.map((pane) => [pane.id, pane]));
    const agents = world.agents.filter(
      (agent) => agent.socket === socket && !agent.pending && this.#isWatched(agent, world),
    );
    const busy = agents.filter(({ state }) => state === 'working').length;
    let until = listedAt + Math.max(LIST_EVERY_MS.least, LIST_EVERY_MS.perPane * byId.size);
    for (const agent of agents) {
      const pane = byId.get(agent.placement?.pane ?? '');
      const dueAt = this.jobs.isFree(jobOf(agent)) ? this.#schedule.dueAt(agent, pane, world, busy) : null;
      until = Math.min(until, dueAt ?? now);
      if (dueAt === null || now < dueAt) continue;
      this.#schedule.begin(agent, pane, world, now);
      this.#checked.add(agent.name);
      this.jobs.start(jobOf(agent), async () => {
        const listed = pane ? [pane] : null;
        const { lookAt, acted } = await this.#supervisor.supervise(agent, world, listed, this.events.storeChanged);
        this.#schedule.end(agent.name, lookAt, acted);
        return acted;
      });
    }
    if (pulse !== null && outdated === this.#outdated) this.#listings.set(socket, { pulse, panes, listedAt, until });
    // An event that came during the listing must not wait for the next poll.
    if (outdated !== this.#outdated || pulse !== tmux.watch.pulse) setImmediate(this.events.tmuxChanged);
    return false;
  }

  /** Starts or stops watching the server. One that did not answer stays watched, so that its crash is still seen. */
  #follow(socket: string, panes: readonly Pane[] | null, pulseMs: number): void {
    if (panes === null || !this.#servers.has(socket)) return;
    const { watch } = this.ctx.tmux(socket);
    const rang = (): void => {
      this.#dropListings();
      this.events.tmuxChanged();
    };
    if (isLeaving(panes)) watch.stop();
    else watch.keep(pulseMs, { pulsed: this.events.tmuxChanged, rang });
  }
}

/** Whether the server would exit (`exit-unattached`) but for drover's own clients. */
function isLeaving(panes: readonly Pane[]): boolean {
  return panes.every(({ attached, endsUnattached }) => endsUnattached === 'exit-unattached' && !attached);
}

function jobOf({ name }: Agent): string {
  return `agent ${name}`;
}
