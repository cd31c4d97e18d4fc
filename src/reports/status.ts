import type { Context } from '../agents/context.ts';
import type { Spending } from '../agents/usage/shown.ts';
import { getAgent, listAgents, ownWorkspace } from '../store/agents.ts';
import { getHost } from '../store/hosts.ts';
import { countPending } from '../store/messages.ts';
import type { Agent, Host } from '../store/schema.ts';
import { isShared } from '../store/sharing.ts';
import { type SubagentView, subagentsByParent } from '../subagents/view.ts';
import { isoTime } from '../system/clock.ts';
import { formatDuration } from '../system/duration.ts';
import { readLockNote } from '../system/lock-note.ts';
import type { Prices } from '../system/prices.ts';
import { isAlive } from '../system/processes.ts';
import { oneLine } from '../system/text.ts';
import { isHeartbeatOld } from '../watchdog/heartbeat.ts';
import { agentsSpending, type QuotaView, readQuotas } from './spending.ts';

/** What a report reads from. `status` comes with the store alone, which loads in a fraction of a context's time. */
export type Reader = Context | (Pick<Context, 'home' | 'db'> & { prices: Prices; context(): Promise<Context> });

type AsStored =
  'name' | 'provider' | 'state' | 'reason' | 'generation' | 'conversation' | 'host' | 'team' | 'background';

export interface AgentStatus extends Pick<Agent, AsStored>, Spending {
  since: string;
  pid: number | null;
  pane: string | null;
  cwd: string;
  /** Only for an agent that `spawn --worktree` gave a workspace. */
  worktree?: { path: string; branch: string; repo: string };
  task: string | null;
  taskTitle: string | null;
  resetsAt: string | null;
  /** How many messages wait for it. */
  queued: number;
  /** Those that are open, or ended within the last hour. */
  subagents: SubagentView[];
}

export interface WatchdogStatus {
  running: boolean;
  pid: number | null;
  mode: Host['mode'];
  held: boolean;
  heartbeatAt: string | null;
  /** Only while another process keeps the store locked. */
  locked?: true;
  /** Why agents are not being looked after, if they are not. */
  warning: string | null;
}

export interface Status {
  watchdog: WatchdogStatus;
  agents: AgentStatus[];
  /** The windows of the subscriptions that these agents draw on. */
  quotas: QuotaView[];
}

export async function readStatus(ctx: Reader, name?: string): Promise<Status> {
  const agents = name === undefined ? await listAgents(ctx.db) : [await getAgent(ctx.db, name)];
  return {
    watchdog: await watchdogStatus(ctx),
    agents: await viewAgents(ctx, agents),
    quotas: await readQuotas(ctx.db, agents),
  };
}

export async function agentStatus(ctx: Reader, name: string): Promise<AgentStatus> {
  const [status] = await viewAgents(ctx, [await getAgent(ctx.db, name)]);
  return status as AgentStatus;
}

export async function viewAgents(ctx: Reader, stored: readonly Agent[]): Promise<AgentStatus[]> {
  return describeAgents(ctx, await freshAgents(ctx, stored));
}

/** The store is only as fresh as the watchdog that writes it, so without one the panes and records are read. */
export async function freshAgents(ctx: Reader, rows: readonly Agent[]): Promise<readonly Agent[]> {
  const stored = isShared(ctx.db)
    ? await import('../agents/hosts/absence.ts').then(({ withDoubts }) => withDoubts(ctx.db, ctx.home.host, rows))
    : rows;
  const host = await getHost(ctx.db, ctx.home.host);
  const isLocked = readLockNote(ctx.home) !== null;
  if (
    (isAlive(host.watchdog) && !isHeartbeatOld(host) && !isLocked) ||
    !stored.some(({ wanted }) => wanted === 'running')
  )
    return stored;
  const { currentStates } = await import('../agents/observe/current.ts');
  const { recordUsage } = await import('../agents/usage/record.ts');
  const whole = 'context' in ctx ? await ctx.context() : ctx;
  const { takesWrites } = await import('../store/writable.ts');
  // A store that takes no writes is just when `status` is wanted.
  for (const agent of (await takesWrites(ctx.db).catch(() => false)) ? stored : [])
    await recordUsage(whole, agent).catch(() => false);
  return currentStates(whole, stored);
}

export async function describeAgents(ctx: Reader, agents: readonly Agent[]): Promise<AgentStatus[]> {
  const { db } = ctx;
  const spendingOf = await agentsSpending(ctx, agents);
  const queued = await countPending(db);
  const subagents = await subagentsByParent(db, agents);
  const held = await db
    .selectFrom('attempts')
    .innerJoin('tasks', (join) =>
      join.onRef('tasks.team', '=', 'attempts.team').onRef('tasks.id', '=', 'attempts.task'),
    )
    .select(['attempts.agent', 'tasks.id', 'tasks.title'])
    .where('phase', 'in', ['working', 'verifying'])
    .execute();
  const tasks = new Map(held.map((task) => [task.agent, task]));
  return agents.map((agent) => {
    const { name, provider, state, reason, generation, conversation, host, team, background } = agent;
    const ended = state === 'exited' || state === 'stopped' || state === 'lost';
    const placement = !ended && agent.placement?.generation === generation ? agent.placement : null;
    const task = tasks.get(name);
    const own = ownWorkspace(agent);
    return {
      ...{ name, provider, state, reason, since: isoTime(agent.since), generation },
      ...{ pid: placement?.process.pid ?? null, pane: placement?.pane ?? null, cwd: agent.spec.cwd },
      ...(own && { worktree: { path: own.root, branch: name, repo: own.repo } }),
      ...{ conversation, host, team, task: task?.id ?? null, taskTitle: task ? oneLine(task.title) : null },
      ...{
        resetsAt: isoTime(agent.resetsAt),
        queued: queued.get(name) ?? 0,
        background,
        subagents: subagents.get(name) ?? [],
      },
      ...spendingOf(agent),
    };
  });
}

export async function watchdogStatus(ctx: Reader): Promise<WatchdogStatus> {
  const host = await getHost(ctx.db, ctx.home.host);
  const running = isAlive(host.watchdog);
  const { mode, held } = host;
  const pid = running ? (host.watchdog?.pid ?? null) : null;
  const note = running && readLockNote(ctx.home);
  if (note) return { running, pid, mode, held, heartbeatAt: isoTime(note.at), locked: true, warning: note.text };
  const heartbeatAt = isoTime(host.heartbeatAt);
  return { running, pid, mode, held, heartbeatAt, warning: await warning(ctx, host, running) };
}

async function warning(ctx: Reader, host: Host, running: boolean): Promise<string | null> {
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
