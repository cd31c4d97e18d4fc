import type { Context } from '../../../agents/context.ts';
import { requireLive } from '../../../agents/hosts/ask.ts';
import { addressOf, countRunning, readOffer } from '../../../agents/hosts/offer.ts';
import { bySlot, listAgents } from '../../../store/agents.ts';
import type { Offer, Team } from '../../../store/schema.ts';
import { DroverError } from '../../../system/errors.ts';
import { sourceOf } from '../../sources/index.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { isWorker } from '../../workspace/layout.ts';
import { MEMBER_MB, type Member } from '../members.ts';

export interface Room {
  host: string;
  /** How many more agents its memory would hold. It is a guide, not a limit. */
  fits: number;
  /** How many more agents it takes. */
  takes: number;
  providers: readonly string[];
}

/** Gives each worker a host, and the team its clones. It checks all that it can from here, and changes nothing. */
export async function spreadTeam(
  ctx: Context,
  team: Team,
  members: readonly Member[],
  hosts: readonly string[],
): Promise<{ team: Team; members: Member[]; warnings: string[] }> {
  const { settings } = team;
  const address = await addressOf(team.repo);
  const fault = [
    hosts.length === 0 && '--hosts names no host.',
    !workspaceOf(team).isolated && 'hosts cannot share a checkout, so --hosts needs --isolation worktree.',
    sourceOf(team).tracker &&
      "a Beads tracker is in one machine's checkout, so --hosts needs --plan, --issues or --goal.",
    address === null && `commits travel between hosts through a git remote, and ${team.repo} has no "origin".`,
  ].find(Boolean);
  if (fault) throw new DroverError('usage', fault);

  const clones = { [team.host]: team.repo };
  const rooms: Room[] = [];
  const needed = [...settings.providers, ...(settings.failover === null ? [] : [settings.failover])];
  for (const host of new Set(hosts)) {
    const own = host === team.host;
    const offer = own ? { ...(await readOffer(ctx)), programs: needed } : (await requireLive(ctx, host)).offer;
    if (!own) clones[host] = cloneIn(offer, host, address);
    const agents = countRunning(await listAgents(ctx.db, { host }));
    const leaders = own ? members.filter((member) => !isWorker(member)).length : 0;
    rooms.push({
      host,
      fits: Math.floor(offer.freeMemoryMb / MEMBER_MB) - leaders,
      takes: (offer.maxAgents ?? Number.POSITIVE_INFINITY) - agents - leaders,
      providers: settings.failover === null || offer.programs.includes(settings.failover) ? offer.programs : [],
    });
  }

  const placed = placeWorkers(members.filter(isWorker), rooms);
  const countOn = (host: string): number => placed.filter((member) => member.host === host).length;
  const warnings = rooms.flatMap(({ host, fits }) => {
    if (countOn(host) === 0) return `Host ${host} gets no worker.`;
    return countOn(host) > fits ? `Host ${host} may not have the memory for its ${countOn(host)} workers.` : [];
  });
  for (const { host } of rooms) if (countOn(host) === 0 && host !== team.host) delete clones[host];
  return {
    team: { ...team, settings: { ...settings, spread: { clones, preferred: team.host } } },
    members: [...members.filter((member) => !isWorker(member)), ...placed].sort(bySlot),
    warnings,
  };
}

/** Each worker goes to the host that it would leave least full. Those with the fewest hosts to go to choose first. Pure. */
export function placeWorkers<T extends Pick<Member, 'provider' | 'host'>>(workers: T[], rooms: readonly Room[]): T[] {
  const hostOf = new Map<T, string>();
  const given = ({ host }: Room): number => [...hostOf.values()].filter((each) => each === host).length;
  const fullness = (room: Room): number => (given(room) + 1) / Math.max(Math.min(room.fits, room.takes), 0.5);
  const offering = ({ provider }: T): Room[] => rooms.filter(({ providers }) => providers.includes(provider));
  for (const worker of workers.toSorted((a, b) => offering(a).length - offering(b).length)) {
    const open = offering(worker).filter((room) => given(room) < room.takes);
    const [best] = open.sort((a, b) => fullness(a) - fullness(b));
    if (!best) {
      const why = offering(worker).length > 0 ? 'has room for another worker of' : 'offers all that is needed for';
      throw new DroverError('refused', `none of those hosts ${why} ${worker.provider}.`, 'See them: drover hosts');
    }
    hostOf.set(worker, best.host);
  }
  return workers.map((worker) => ({ ...worker, host: hostOf.get(worker) ?? worker.host }));
}

function cloneIn({ repositories }: Offer, host: string, address: string | null): string {
  const clone = repositories.find((each) => each.address === address);
  if (clone) return clone.path;
  throw new DroverError(
    'refused',
    `host ${host} offers no clone of ${address}.`,
    'Clone it there, and list the folder under host.repositories in its config file.',
  );
}
