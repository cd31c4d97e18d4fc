import type { Context } from '../agents/context.ts';
import { currentStates } from '../agents/current.ts';
import { getAgent, listAgents } from '../store/agents.ts';
import { getHost } from '../store/hosts.ts';
import { countPending } from '../store/messages.ts';
import type { Agent, AgentState, Host } from '../store/schema.ts';
import { openAttempts } from '../store/tasks.ts';
import { isoTime } from '../system/clock.ts';
import { formatDuration } from '../system/duration.ts';
import { isAlive } from '../system/processes.ts';
import { isHeartbeatOld } from '../watchdog/heartbeat.ts';

export interface AgentStatus {
  name: string;
  provider: string;
  state: AgentState;
  reason: string | null;
  since: string;
  generation: number;
  pid: number | null;
  pane: string | null;
  cwd: string;
  conversation: string | null;
  host: string;
  team: string | null;
  task: string | null;
  resetsAt: string | null;
  /** How many messages wait for it. */
  queued: number;
  background: boolean;
}

export interface WatchdogStatus {
  running: boolean;
  pid: number | null;
  mode: Host['mode'];
  held: boolean;
  heartbeatAt: string | null;
  /** Why agents are not being looked after, if they are not. */
  warning: string | null;
}

export interface Status {
  watchdog: WatchdogStatus;
  agents: AgentStatus[];
}

export async function readStatus(ctx: Context, name?: string): Promise<Status> {
  const agents = name === undefined ? await listAgents(ctx.db) : [await getAgent(ctx.db, name)];
  return { watchdog: await watchdogStatus(ctx), agents: await viewAgents(ctx, agents) };
}

export async function agentStatus(ctx: Context, name: string): Promise<AgentStatus> {
  const [status] = await viewAgents(ctx, [await getAgent(ctx.db, name)]);
  return status as AgentStatus;
}

export async function viewAgents(ctx: Context, stored: readonly Agent[]): Promise<AgentStatus[]> {
  const host = await getHost(ctx.db, ctx.home.host);
  // The store is only as fresh as the watchdog that writes it.
  const agents = isAlive(host.watchdog) && !isHeartbeatOld(host) ? stored : await currentStates(ctx, stored);
  const queued = await countPending(ctx.db);
  const held = (await openAttempts(ctx.db)).filter(({ phase }) => phase !== 'releasing');
  const tasks = new Map(held.map(({ agent, task }) => [agent, task]));
  return agents.map((agent) => {
    const { name, provider, state, reason, generation, conversation, host, team, background } = agent;
    const ended = state === 'exited' || state === 'stopped' || state === 'lost';
    const placement = !ended && agent.placement?.generation === generation ? agent.placement : null;
    return {
      ...{ name, provider, state, reason, since: isoTime(agent.since), generation },
      ...{ pid: placement?.process.pid ?? null, pane: placement?.pane ?? null, cwd: agent.spec.cwd },
      ...{ conversation, host, team, task: tasks.get(name) ?? null },
      ...{ resetsAt: isoTime(agent.resetsAt), queued: queued.get(name) ?? 0, background },
    };
  });
}

export async function watchdogStatus(ctx: Context): Promise<WatchdogStatus> {
  const host = await getHost(ctx.db, ctx.home.host);
  const running = isAlive(host.watchdog);
  const { mode, held } = host;
  const pid = running ? (host.watchdog?.pid ?? null) : null;
  return {
    running,
    pid,
    mode,
    held,
    heartbeatAt: isoTime(host.heartbeatAt),
    warning: await warning(ctx, host, running),
  };
}

async function warning(ctx: Context, host: Host, running: boolean): Promise<string | null> {
  const start = 'drover watchdog start';
  if (host.mode === 'stopped') return `The watchdog is stopped. Start it: ${start}`;
  if (!running) {
    const agents = await listAgents(ctx.db, { host: host.name });
    const needed = agents.some(({ wanted, state }) => wanted === 'running' && state !== 'lost');
    return needed ? `The watchdog is down. Start it: ${start}` : null;
  }
  if (isHeartbeatOld(host)) {
    const silence = formatDuration(Date.now() - (host.heartbeatAt ?? 0));
    return `The watchdog's heartbeat is ${silence} old. Replace it: ${start}`;
  }
  if (host.held) return 'Everything is held. End that: drover release';
  return host.mode === 'observe-only' ? `The watchdog only observes. Let it act: ${start}` : null;
}
