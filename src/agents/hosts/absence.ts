import { listAgents } from '../../store/agents.ts';
import { findLease, listLeases } from '../../store/hosts.ts';
import { record } from '../../store/journal.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { plural } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { markSeen } from '../state.ts';

/** Whether the stored state claims more than is known, once the agent's host is silent. */
function isInDoubt({ wanted, pending, state }: Agent): boolean {
  return (wanted === 'running' || pending === 'stop') && state !== 'unknown' && state !== 'lost';
}

function asUnknown({ host }: Agent, since: number): Pick<Agent, 'state' | 'reason' | 'since' | 'resetsAt'> {
  return { state: 'unknown', reason: `host ${host} is silent`, since, resetsAt: null };
}

/** The agents as they should be shown, even when no watchdog is left to store that their hosts are silent. */
export async function withDoubts(db: Db, ownHost: string, agents: readonly Agent[]): Promise<Agent[]> {
  const silent = (await listLeases(db)).filter(({ live, host }) => !live && host !== ownHost);
  return agents.map((agent) => {
    const lease = silent.find(({ host }) => host === agent.host);
    return lease && isInDoubt(agent) ? { ...agent, ...asUnknown(agent, lease.expiresAt) } : agent;
  });
}

/** Stores that a silent host's agents are `unknown`. Of all the watchdogs that try, one does, and tells a person. */
export async function recordAbsence(ctx: Context, host: string): Promise<void> {
  const doubted = async (db: Db): Promise<Agent[]> => (await listAgents(db, { host })).filter(isInDoubt);
  if ((await doubted(ctx.db)).length === 0) return;
  await atomically(ctx.db, async (tx) => {
    const agents = await doubted(tx);
    if (agents.length === 0 || (await findLease(tx, host))?.live) return;
    for (const agent of agents) await markSeen(tx, agent, 'host-silent', asUnknown(agent, Date.now()));
    const text = `host ${host} is silent, so nothing is known of its ${plural(agents.length, 'agent')}\nSee: drover hosts`;
    await record(tx, { host: ctx.home.host }, { event: 'host-silent', text, detail: { host } });
  });
}
