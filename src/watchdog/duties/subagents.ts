import type { Context } from '../../agents/context.ts';
import type { Agent } from '../../store/schema.ts';
import { parentsOfOpenRows, sweepSubagents } from '../../subagents/sweep.ts';
import { keepOnly } from '../../system/recent.ts';
import type { Watch } from '../agent/situation.ts';
import { tryEach } from '../jobs.ts';
import type { PeriodicDuty, World } from '../world.ts';

/** An agent at rest with no open rows starts no subagent unseen, but the limit that stopped an earlier one can reset. */
const AT_REST_MS = { withSubagents: 30_000, without: 600_000 };
/** A subagent that is found late is still timed from its start, and its parent takes no mail until its turn ends. */
const AT_WORK_MS = 5000;

/** Keeps each agent's subagent registry, and mails the agent when a subagent needs it. */
export function subagentDuty(ctx: Context, watch: Watch): PeriodicDuty {
  const swept = new Map<string, { since: number; at: number; restMs: number }>();
  const mayHaveNews = (agent: Agent): boolean => {
    const last = swept.get(agent.name);
    if (!ctx.providers.get(agent.provider)?.subagents) return false;
    if (last?.since !== agent.since || agent.background) return true;
    const everyMs = agent.state === 'working' ? AT_WORK_MS : last.restMs;
    return agent.wanted === 'running' && Math.abs(Date.now() - last.at) > everyMs;
  };
  const sweepOne = async (agent: Agent): Promise<void> => {
    const sweep = { since: agent.since, at: Date.now(), restMs: AT_REST_MS.withSubagents };
    swept.set(agent.name, sweep);
    const { hasRows } = await sweepSubagents(ctx, agent, { graceFrom: watch.watchingSince });
    if (!hasRows) sweep.restMs = AT_REST_MS.without;
  };
  const run = async ({ agents }: World): Promise<void> => {
    if (swept.size > agents.length) keepOnly(new Set(agents.map(({ name }) => name)), swept);
    const parents = await parentsOfOpenRows(ctx.db);
    const due = agents.filter((agent) => parents.has(agent.name) || mayHaveNews(agent));
    await tryEach(due, sweepOne);
  };
  return { name: 'subagents', everyMs: 1000, run };
}
