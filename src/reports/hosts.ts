import type { Context } from '../agents/context.ts';
import { countRunning } from '../agents/hosts/offer.ts';
import { listAgents } from '../store/agents.ts';
import { listLeases } from '../store/hosts.ts';
import type { Offer } from '../store/schema.ts';
import { listTeams } from '../store/teams.ts';
import { isoTime } from '../system/clock.ts';

export interface HostStatus extends Offer {
  name: string;
  /** It is the host that asks. */
  self: boolean;
  /** Its lease has not run out. */
  up: boolean;
  heartbeatAt: string;
  heartbeatAgeMs: number;
  /** How many agents it runs. */
  agents: number;
  /** The teams that it dispatches and finalizes for. */
  teams: string[];
}

/** Every host whose watchdog has run on this shared store, with what it last said of itself. */
export async function readHosts({ db, home }: Context): Promise<HostStatus[]> {
  const [agents, teams] = [await listAgents(db), await listTeams(db)];
  return (await listLeases(db)).map(({ host, live, renewedAt, now, offer }) => ({
    name: host,
    self: host === home.host,
    up: live,
    heartbeatAt: isoTime(renewedAt),
    heartbeatAgeMs: now - renewedAt,
    agents: countRunning(agents.filter((agent) => agent.host === host)),
    teams: teams.filter((team) => team.host === host && team.status === 'running').map(({ name }) => name),
    ...offer,
  }));
}
