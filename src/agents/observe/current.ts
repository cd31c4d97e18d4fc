import { getHost } from '../../store/hosts.ts';
import type { Agent, AgentState } from '../../store/schema.ts';
import { recent } from '../../system/recent.ts';
import { setDiedAt } from '../../system/tmux/open.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { Observer } from './observer.ts';
import { type Evidence, judge } from './verdict.ts';

/** When this process last found each agent alive. */
const aliveAt = recent<number>();

/** The agents with their states as a look shows them now, for when the stored ones may be old. The store is left alone. */
export async function currentStates(ctx: Context, agents: readonly Agent[]): Promise<Agent[]> {
  const observer = new Observer(ctx);
  const { heartbeatAt } = await getHost(ctx.db, ctx.home.host);
  const listings = new Map<string, Pane[] | null>();
  const current: Agent[] = [];
  for (const agent of agents) {
    const { host, wanted, pending, state, socket, placement } = agent;
    if (host !== ctx.home.host || wanted !== 'running' || pending || state === 'lost') {
      current.push(agent);
      continue;
    }
    if (!listings.has(socket)) listings.set(socket, await listPanes(ctx.tmux(socket)).catch(() => null));
    const now = Date.now();
    const known = Math.max(heartbeatAt ?? 0, aliveAt.get(agent.name) ?? 0);
    // tmux can miss a death until a look tells it, and would then give the time of that look.
    const pane = listings.get(socket)?.find(({ id, pid }) => id === placement?.pane && pid === placement.process.pid);
    if (pane?.death && !pane.diedAt)
      await setDiedAt(ctx.tmux(socket), pane.id, Math.max(known, pane.activityAt)).catch(() => {});
    const evidence = await observer.look(agent, listings.get(socket));
    if (evidence.kind === 'alive') aliveAt.set(agent.name, now);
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
