import { type Adoption, adoptAgent } from '../../../agents/adopt/adopt.ts';
import type { Context } from '../../../agents/context.ts';
import { runningEnvironment } from '../../../agents/launch/environment.ts';
import { placementOf } from '../../../agents/launch/launch.ts';
import { defaultSpec } from '../../../agents/launch/spec.ts';
import { EMPTY_SCREEN, waitUntilUp } from '../../../agents/lifecycle/ready.ts';
import { probe } from '../../../agents/observe/liveness.ts';
import { type AgentHandle, Observer } from '../../../agents/observe/observer.ts';
import { type Evidence, judge, type Verdict } from '../../../agents/observe/verdict.ts';
import { DRAW_MS, RECEPTIVE, typeLine } from '../../../mail/deliver.ts';
import type { Environment } from '../../../providers/provider.ts';
import { findAgent, getAgent } from '../../../store/agents.ts';
import { getHost } from '../../../store/hosts.ts';
import type { Agent } from '../../../store/schema.ts';
import { waitFor } from '../../../system/clock.ts';
import { findProgram } from '../../../system/environment.ts';
import { DroverError } from '../../../system/errors.ts';
import { processTable } from '../../../system/process-table.ts';
import { endProcesses, family, startTime } from '../../../system/processes.ts';
import { run } from '../../../system/run.ts';
import { installShim } from '../../../system/shim.ts';
import { lastLines } from '../../../system/text.ts';
import { closePane, openSession, openWindow } from '../../../system/tmux/open.ts';
import { listPanes, type Pane, paneText } from '../../../system/tmux/panes.ts';
import { defaultSocket, type Tmux } from '../../../system/tmux/server.ts';
import { serviceEnvironment } from '../../../watchdog/service/definition.ts';
import { findCell } from '../cell.ts';
import { relaunch } from './managed.ts';
import { findSession, type Session, sessionName, type Target } from './session.ts';
import type { CheckSettings } from './settings.ts';
import { believe, reasonToKeep, type Subject, secondsSince } from './subject.ts';

/** A server whose last pane has just ended refuses commands for a moment as it leaves. */
const REOPEN_MS = 3000;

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

/**
 * Ends the old program, if there is one, and runs `spawn` for the cell in a new window of its session. No other
 * pane is touched. It throws if the new one fails at once.
 */
async function respawnCell(ctx: Context, settings: CheckSettings, old: Target | null): Promise<void> {
  const tmux = ctx.tmux(defaultSocket());
  const spawn = process.env.SWARPH_BIN ? foreignSpawn(process.env.SWARPH_BIN, settings) : ownSpawn(ctx, settings, old);
  const { PATH, LANG, ...places } = serviceEnvironment(process.env);
  const variables = Object.entries({ ...places, DROVER_HOME: ctx.home.dir }).map((pair) => pair.join('='));
  const argv = ['/bin/sh', '-c', 'cd "$0" && exec /usr/bin/env "$@"', process.cwd(), ...variables, ...spawn];
  if (old) {
    if (!process.env.SWARPH_BIN) await rehearse(spawn);
    const left = await endProcesses(() => family(old.process, processTable.all()), ctx.config.timings.stop);
    if (left.length > 0)
      throw new DroverError('failed', `these processes would not end: ${left.map(({ pid }) => pid).join(', ')}.`);
  }
  const open = async (): Promise<Pane> => {
    const session = await findSession(tmux, settings.tmuxSession);
    return typeof session === 'object'
      ? openWindow(tmux, session.id, settings.role, { argv, tag: '' })
      : openSession(tmux, sessionName(settings.tmuxSession), '', { argv, tag: '' });
  };
  const pane = (old && (await waitFor(() => open().catch(() => null), REOPEN_MS, 200))) ?? (await open());
  await watchStart(ctx, tmux, pane, process.env.SWARPH_BIN ? null : settings.role);
}

/** `SWARPH_BIN` is a program, or a program and its first arguments. */
function foreignSpawn(bin: string, { role }: CheckSettings): string[] {
  const [name = '', ...args] = findProgram(bin) ? [bin] : bin.trim().split(/\s+/);
  const program = findProgram(name);
  if (!program) throw new DroverError('failed', `SWARPH_BIN names ${JSON.stringify(name)}, which cannot be run.`);
  return [program, ...args, 'spawn', role];
}

/** With no cell to go by, it starts the program that was being looked for, or nothing. */
function ownSpawn(ctx: Context, { role, liveness }: CheckSettings, old: Target | null): string[] {
  const spawn = [installShim(ctx.home), 'spawn', role];
  if (findCell(role, process.env, process.cwd())) return spawn;
  const sought = liveness === undefined ? 'claude' : 'processName' in liveness ? liveness.processName : '';
  const provider = old?.provider.name ?? sought;
  const cwd = old && processTable.cwd(old.process.pid);
  if (ctx.providers.get(provider)?.program) return [...spawn, '--provider', provider, ...(cwd ? ['--cwd', cwd] : [])];
  throw new DroverError(
    'failed',
    `nothing says how to launch "${role}".`,
    `Describe it in ~/.config/swarph/cells/${role}.yaml, or set SWARPH_BIN.`,
  );
}

/** A launch that is bound to fail must not cost a running agent. */
async function rehearse([program = '', ...args]: readonly string[]): Promise<void> {
  const { status, stdout, stderr } = await run(program, [...args, '--dry-run', '--json']);
  const problem = status === 0 ? JSON.parse(stdout).missing : stderr.trim().replace(/^drover: /, '');
  if (problem !== null) throw new DroverError('failed', `it was left running, since a respawn would fail: ${problem}`);
}

/** drover's own launch is followed until the agent is up. Another program's can only be watched for a moment. */
async function watchStart(ctx: Context, tmux: Tmux, pane: Pane, agentName: string | null): Promise<void> {
  const { start, quiet } = ctx.config.timings;
  const death = async (): Promise<Pane['death'] | undefined> =>
    (await listPanes(tmux))?.find(({ id }) => id === pane.id)?.death;
  const placed = async (name: string): Promise<boolean> => {
    const agent = await findAgent(ctx.db, name);
    return agent?.placement?.pane === pane.id && agent.placement.serverPid === pane.serverPid && !agent.pending;
  };
  if (agentName === null) await waitFor(death, quiet, 100);
  else await waitFor(async () => (await death()) || placed(agentName), start, 100);
  try {
    if (agentName !== null && (await placed(agentName))) return void (await waitUntilUp(ctx, agentName));
    const ended = await death();
    if (agentName === null && (!ended || ended.status === 0)) return;
    const screen = (await paneText(tmux, pane.id, 50)).replace(/\n*Pane is dead .*$/, '');
    const how = ended ? `ended at once${ended.status === null ? '' : ` with status ${ended.status}`}` : 'did not start';
    throw new DroverError('failed', `the respawn ${how}.`, lastLines(screen, 5) || EMPTY_SCREEN);
  } finally {
    // From here on the pane closes with its program, as any other that a person starts.
    await tmux.run(['set-option', '-p', '-u', '-t', pane.id, 'remain-on-exit']).catch(() => {});
    if (await death().catch(() => null)) await closePane(tmux, pane.id).catch(() => {});
  }
}
