import { getHost } from '../../store/hosts.ts';
import type { Agent, AgentState } from '../../store/schema.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { Observer } from './observer.ts';
import { type Evidence, judge } from './verdict.ts';

/** The agents with their states as a look shows them now, for when the stored ones may be old. Nothing is written. */
export async function currentStates(ctx: Context, agents: readonly Agent[]): Promise<Agent[]> {
  const observer = new Observer(ctx);
  const { heartbeatAt } = await getHost(ctx.db, ctx.home.host);
  const listings = new Map<string, Pane[] | null>();
  const current: Agent[] = [];
  for (const agent of agents) {
    const { host, wanted, pending, state, socket } = agent;
    if (host !== ctx.home.host || wanted !== 'running' || pending || state === 'lost') {
      current.push(agent);
      continue;
    }
    if (!listings.has(socket)) listings.set(socket, await listPanes(ctx.tmux(socket)).catch(() => null));
    const now = Date.now();
    const evidence = await observer.look(agent, listings.get(socket));
    const seen = judge(agent, evidence, ctx.config.timings, now);
    const { reason, resetsAt, background } = seen;
    // Where nothing shows when it changed, that was at some time since the watchdog last looked.
    const since = Math.min(now, Math.max(agent.since, changedAt(seen.state, evidence) ?? heartbeatAt ?? now));
    const isSame = seen.state === state && (state !== 'blocked' || reason === agent.reason);
    current.push(isSame ? agent : { ...agent, state: seen.state, reason, resetsAt, background, since });
  }
  return current;
}

function changedAt(state: AgentState, evidence: Evidence): number | undefined {
  if (evidence.kind === 'ended') return evidence.at;
  if (evidence.kind !== 'alive') return undefined;
  const { turn } = evidence.records;
  // In any state but these, its screen has stood still since.
  if (state !== 'working' && state !== 'retrying') return evidence.changed.earliest;
  return turn?.outcome === 'running' ? turn.at : undefined;
}
