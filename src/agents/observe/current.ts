import type { Agent } from '../../store/schema.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import type { Context } from '../context.ts';
import { Observer } from './observer.ts';
import { judge } from './verdict.ts';

/** The agents with their states as a look shows them now, for when the stored ones may be old. Nothing is written. */
export async function currentStates(ctx: Context, agents: readonly Agent[]): Promise<Agent[]> {
  const observer = new Observer(ctx);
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
    const seen = judge(agent, await observer.look(agent, listings.get(socket)), ctx.config.timings, now);
    const { reason, resetsAt, background } = seen;
    current.push(
      seen.state === state ? agent : { ...agent, state: seen.state, reason, resetsAt, background, since: now },
    );
  }
  return current;
}
