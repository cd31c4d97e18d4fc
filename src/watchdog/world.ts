import type { Allowances } from '../agents/allowance/allowance.ts';
import { readAllowances } from '../agents/allowance/read.ts';
import { listAgents } from '../store/agents.ts';
import { getHost, updateHost } from '../store/hosts.ts';
import { pendingOnHost } from '../store/messages.ts';
import { type AwaitedReview, isReviewer, reviewInHand } from '../store/reviews.ts';
import { type Revision, readRevision } from '../store/revision.ts';
import type { Agent, Attempt, Db, Host, Message, Team } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { listTeams } from '../store/teams.ts';
import type { Prices } from '../system/prices.ts';

/** All that the store says is going on here. Its size grows neither with history nor with other hosts' agents. */
export interface World {
  host: Host;
  /** This host's. */
  agents: Agent[];
  teams: Team[];
  /** The open attempt of each worker that has one. */
  attempts: Map<string, Attempt>;
  /** The hand-in of each reviewer that has one. */
  reviews: Map<string, AwaitedReview>;
  /** The mail that waits for each agent that has any. */
  mail: Map<string, Message[]>;
  allowances: Allowances;
}

export async function readWorld(db: Db, host: string, prices: Prices = {}): Promise<World> {
  const mail = new Map<string, Message[]>();
  for (const message of await pendingOnHost(db, host)) {
    if (!mail.get(message.recipient)?.push(message)) mail.set(message.recipient, [message]);
  }
  const agents = await listAgents(db, { host });
  const reviews = new Map<string, AwaitedReview>();
  for (const reviewer of agents.filter(isReviewer)) {
    const held = await reviewInHand(db, reviewer);
    if (held) reviews.set(reviewer.name, held);
  }
  return {
    host: await getHost(db, host),
    agents,
    reviews,
    teams: await listTeams(db),
    attempts: new Map((await openAttempts(db, { host })).map((attempt) => [attempt.agent, attempt])),
    mail,
    allowances: await readAllowances(db, agents, prices),
  };
}

/** Reads the world again only if the store has been written since. Decoding a big herd's rows is most of a quiet night. */
export class WorldReader {
  #last: { revision: Revision; world: World } | null = null;

  constructor(
    private readonly db: Db,
    private readonly host: string,
    private readonly prices: () => Prices = () => ({}),
  ) {}

  /** `db` is a transaction that has written nothing yet, or the store itself. */
  async read(db = this.db): Promise<World> {
    // The revision comes first, so that a write during the reading leads to another.
    const revision = await readRevision(db);
    const last = this.#last;
    if (last && last.revision.own === revision?.own && last.revision.others === revision.others) return last.world;
    const world = await readWorld(db, this.host, this.prices());
    this.#last = revision && { revision, world };
    return world;
  }

  /** Stores the watchdog's heartbeat, which is one changed row and no reason to read again. */
  async beat(now: number): Promise<void> {
    const last = this.#last;
    await updateHost(this.db, this.host, { heartbeatAt: now });
    if (!last) return;
    last.revision.own++;
    last.world.host.heartbeatAt = now;
  }
}

/** Periodic work that belongs to no one agent or team. */
export interface PeriodicDuty {
  name: string;
  everyMs: number;
  /** Run it after every change to the store as well. */
  onChange?: boolean;
  /** Resolves to true while it has work that the watchdog must stay for. */
  run(world: World): Promise<unknown>;
}
