import { type Adoption, adoptAgent } from '../../../agents/adopt/adopt.ts';
import type { Context } from '../../../agents/context.ts';
import { runningEnvironment } from '../../../agents/launch/environment.ts';
import { placementOf } from '../../../agents/launch/launch.ts';
import { defaultSpec } from '../../../agents/launch/spec.ts';
import type { Evidence } from '../../../agents/observe/evidence.ts';
import { probe } from '../../../agents/observe/liveness.ts';
import { type AgentHandle, Observer } from '../../../agents/observe/observer.ts';
import { judge, type Verdict } from '../../../agents/observe/verdict.ts';
import { DRAW_MS, RECEPTIVE, typeLine } from '../../../mail/deliver.ts';
import type { Environment } from '../../../providers/provider.ts';
import { getAgent } from '../../../store/agents.ts';
import { getHost } from '../../../store/hosts.ts';
import type { Agent } from '../../../store/schema.ts';
import { waitFor } from '../../../system/clock.ts';
import { processTable } from '../../../system/process-table.ts';
import { startTime } from '../../../system/processes.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { relaunch } from './managed.ts';
import { respawnCell } from './respawn.ts';
import type { Session, Target } from './session.ts';
import type { CheckSettings } from './settings.ts';
import { believe, reasonToKeep, type Subject, secondsSince } from './subject.ts';

/** A cell in a session that drover did not start. `found` is what runs in it that could be woken. */
export async function unmanagedSubject(
  ctx: Context,
  settings: CheckSettings,
  session: Session | 'absent' | 'no-server',
  found: Target | null,
): Promise<Subject> {
  const present = typeof session === 'object' ? session : null;
  const liveness = settings.liveness ?? { processName: 'claude' };
  const byName = 'processName' in liveness;
  const alive = (byName && session === 'no-server') || believe(await probe(liveness, present?.panes ?? []), settings);
  // When no process has the name, whatever else runs there is not the agent.
  const target = alive || (!byName && found?.certain) ? found : null;
  const handle = target && (await visit(ctx, settings.role, target));
  const noAgent = alive && present ? 'no agent has the terminal of a pane in its session' : null;
  // The default name is only a guess, and a respawn would put a second agent on the same work.
  const unsought = !alive && !settings.liveness && found && found.provider.name !== 'generic';
  const rival = unsought ? `${found.provider.title} is running there; name it with --process-name` : null;
  const doubted = target?.certain ? null : (noAgent ?? rival);

  const adopt = (dryRun: boolean): Promise<Adoption> =>
    adoptAgent(ctx, target?.pane.id ?? '', settings.role, { socket: defaultSocket(), dryRun });
  const provider = handle?.agent.provider;
  const relaunches =
    settings.modelRung && provider === 'claude' && (await getHost(ctx.db, ctx.home.host)).mode === 'on';
  const resumable = relaunches && (await adopt(true).catch(() => null))?.resumes;
  const swapBy = resumable ? 'relaunch' : (provider ?? 'generic') === 'generic' ? 'keys' : null;
  return {
    managed: null,
    facts: {
      alive,
      sessionExists: present !== null,
      activityAgeSec: present && secondsSince(present.activityAt),
      veto: null,
      noKeys: handle ? await reasonNotToType(handle) : noAgent,
      noEnding: doubted ?? (handle && reasonToKeep(ctx, handle.agent, await handle.observer.look(handle.agent))),
      swapBy,
    },
    wake: async (text) => handle !== null && typeLine(handle, `${text} `),
    async swap() {
      if (swapBy === 'keys') return handle !== null && typeLine(handle, `/model ${settings.stableModel}`);
      await adopt(false);
      await relaunch(ctx, await getAgent(ctx.db, settings.role), 'a15_model_swap', settings.stableModel);
      return true;
    },
    respawn: () => respawnCell(ctx, settings, target),
  };
}

/** Looks at a pane that has no tag, and reads its program's records with that program's own environment. */
class Visitor extends Observer {
  protected override tagOf(): string {
    return '';
  }

  protected override environmentOf({ placement }: Agent): Environment {
    return runningEnvironment(placement?.process.pid ?? process.pid);
  }
}

/** The target as an agent that is in no store, so that it is read and typed at by the rules of every other. */
async function visit(
  ctx: Context,
  name: string,
  { pane, process, provider, recognized }: Target,
): Promise<AgentHandle> {
  const launchedAt = startTime(process);
  const agent: Agent = {
    ...{ name, host: ctx.home.host, provider: provider.name, socket: defaultSocket(), generation: 0, proven: true },
    ...{ wanted: 'running', state: 'unknown', background: false, history: {} },
    ...{ since: launchedAt, launchedAt, createdAt: launchedAt },
    ...{ team: null, slot: null, pending: null, operator: null, version: null, reason: null, resetsAt: null },
    spec: defaultSpec(processTable.cwd(process.pid) ?? '/', {}),
    placement: placementOf({ generation: 0 }, { pane, pid: process.pid, borrowed: true }),
    conversation: recognized?.conversation ?? null,
  };
  const observer = new Visitor(ctx);
  if (provider.name !== 'generic') return { ctx, observer, agent };
  // Claude Code in a container or behind a wrapper still has a composer to protect, and still saves a /model.
  const asClaude = { ...agent, provider: 'claude' };
  const live = await observer.look(asClaude);
  return { ctx, observer, agent: live.kind === 'alive' && live.reading.composer !== null ? asClaude : agent };
}

/** It only looks. A screen that has just changed is given time to count as quiet. */
async function reasonNotToType({ ctx, observer, agent }: AgentHandle): Promise<string | null> {
  const look = async (): Promise<Verdict & { evidence: Evidence }> => {
    const evidence = await observer.look(agent);
    return { evidence, ...judge(agent, evidence, ctx.config.timings, Date.now()) };
  };
  const { evidence, state, reason } =
    (await waitFor(
      () => look().then((seen) => seen.rule !== 'screen-changing' && seen),
      ctx.config.timings.quiet + DRAW_MS,
      100,
    )) ?? (await look());
  return RECEPTIVE.includes(state) ? null : (reasonToKeep(ctx, agent, evidence) ?? reason ?? `it is ${state}`);
}
