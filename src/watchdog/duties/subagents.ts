import type { Context } from '../../agents/context.ts';
import type { Agent } from '../../store/schema.ts';
import { parentsOfOpenRows, sweepSubagents } from '../../subagents/sweep.ts';
import type { Watch } from '../agent/situation.ts';
import type { PeriodicDuty } from '../world.ts';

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
  return {
    name: 'subagents',
    everyMs: 1000,
    async run({ agents }) {
      const parents = await parentsOfOpenRows(ctx.db);
      const failures: unknown[] = [];
      for (const agent of agents.filter((each) => parents.has(each.name) || mayHaveNews(each))) {
        const sweep = { since: agent.since, at: Date.now(), restMs: AT_REST_MS.withSubagents };
        swept.set(agent.name, sweep);
        try {
          const { hasRows } = await sweepSubagents(ctx, agent, { graceFrom: watch.watchingSince });
          if (!hasRows) sweep.restMs = AT_REST_MS.without;
        } catch (error) {
          // One agent's unreadable records must not leave the others unwatched.
          failures.push(error);
        }
      }
      if (failures.length > 0) throw failures[0];
      return false;
    },
  };
}
