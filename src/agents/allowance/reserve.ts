import { accountOf, endOf, isSameAccount, listQuotas } from '../../store/quotas.ts';
import type { Agent, Db, Quota } from '../../store/schema.ts';
import type { Allowance } from './allowance.ts';

/** In points of a window: what rounding may hide, and the most that is kept free for requests under way. */
const MARGIN = { least: 1, most: 20 };
/** What the workers get to commit in, between being asked and being stopped. */
const WIND_DOWN_POINTS = 5;

/** The allowances of the agents that must leave a part of their subscription's windows unused. */
export async function reserveAllowances(db: Db, agents: readonly Agent[]): Promise<[string, Allowance][]> {
  const bound = agents.filter(({ spec }) => spec.reserve);
  const quotas = bound.length > 0 ? await listQuotas(db) : [];
  if (quotas.length === 0) return [];
  const running = db.selectFrom('agents').select(['host', 'provider', 'placement']).where('wanted', '=', 'running');
  const accounts = (await running.execute()).map(accountOf);
  return quotas.flatMap((quota) => {
    const sharers = accounts.filter((each) => isSameAccount(each, quota)).length;
    return bound.flatMap((agent): [string, Allowance][] => {
      const allowance = isSameAccount(accountOf(agent), quota) && keepReserve(quota, agent.spec.reserve ?? 0, sharers);
      return allowance ? [[agent.name, { ...allowance, raise: howToLift(agent) }]] : [];
    });
  });
}

function howToLift({ name, team }: Agent): string {
  return `${team === null ? `drover stop ${name} && drover spawn ${name}` : `drover swarm resume ${team}`} --reserve none`;
}

/**
 * Whether a window is too full for more work. A reading may leave out its own request, and each of the `sharers` of the
 * login may have another under way, so there must be room for those, and for one more since they vary. The allowance
 * ends with the window, and needs no new reading.
 */
export function keepReserve(quota: Quota, reserve: number, sharers: number): Allowance | null {
  const { provider, window, usedPercent, step } = quota;
  const margin = Math.min(MARGIN.most, MARGIN.least + step * (sharers + 2));
  const room = 100 - reserve - usedPercent - margin;
  if (room > WIND_DOWN_POINTS) return null;
  const level = room > 0 ? 'near' : 'out';
  const why = `${provider}'s ${window} window has ${room > 0 ? 'little' : 'no'} room above the reserve of ${reserve}%`;
  return { level, why, until: endOf(quota) };
}
