import { basename } from 'node:path';
import type { Environment } from '../../providers/provider.ts';
import { findAgent, listAgents, updateAgent } from '../../store/agents.ts';
import type { NewEntry } from '../../store/journal.ts';
import type { Agent } from '../../store/schema.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { agentDir } from '../../system/home.ts';
import { checkName } from '../../system/names.ts';
import { processTable } from '../../system/process-table.ts';
import { family, isAlive, startTime } from '../../system/processes.ts';
import { requireTool } from '../../system/tmux/install.ts';
import { tagPane } from '../../system/tmux/open.ts';
import { listPanes, type Pane } from '../../system/tmux/panes.ts';
import { panesAt } from '../../system/tmux/targets.ts';
import { leaveWitness } from '../../system/tmux/witness.ts';
import { asCaller } from '../caller.ts';
import type { Context } from '../context.ts';
import { buildCommand, type Launchable } from '../launch/command.ts';
import { runningEnvironment, saveEnvironment } from '../launch/environment.ts';
import { placementOf } from '../launch/launch.ts';
import { agentMark, launchMark, witnessPath } from '../launch/marks.ts';
import { changeSpec, defaultSpec, type SpecChanges, withoutOverridden } from '../launch/spec.ts';
import { waitUntilUp } from '../lifecycle/ready.ts';
import { settle } from '../lifecycle/settle.ts';
import { addAgent } from '../state.ts';
import { loginOf } from '../usage/windows.ts';
import { wakeWatchdog } from '../wake.ts';
import { type Discovered, discover } from './discover.ts';

export interface AdoptOptions {
  socket: string;
  provider?: string | undefined;
  changes?: SpecChanges | undefined;
  /** The conversation that it has open, for a program whose records do not say. */
  conversation?: string | undefined;
  member?: { team: string; slot: number } | undefined;
  /** Work everything out, and change nothing. */
  dryRun?: boolean | undefined;
}

export interface Adoption {
  name: string;
  provider: string;
  pane: string;
  pid: number;
  cwd: string;
  conversation: string | null;
  /** Null on a dry run. */
  state: Agent['state'] | null;
  /** What a restart would run; null when the agent is only watched. */
  restart: string[] | null;
  /** A restart would go on with its conversation. */
  resumes: boolean;
  /** Why it is only watched. */
  reason: string | null;
}

/** Supervises the agent that runs at a tmux target, without restarting it or typing anything. */
export async function adoptAgent(ctx: Context, target: string, name: string, options: AdoptOptions): Promise<Adoption> {
  checkName(name, 'agent');
  const named = options.provider === undefined ? null : ctx.provider(options.provider);
  const all = await panesOn(ctx, options.socket);
  const ids = all.length > 0 ? await panesAt(ctx.tmux(options.socket), target) : [];
  const panes = all.filter(({ id }) => ids.includes(id));
  if (panes.length === 0)
    throw new DroverError('usage', `tmux has no session, window or pane "${target}".`, 'List them: tmux list-panes -a');

  const table = processTable.all();
  const running = panes.flatMap((pane) => discover(pane, ctx.providers.values(), named, table) ?? []);
  const agents = await listAgents(ctx.db, { host: ctx.home.host });
  const [found, ...others] = running.filter(({ pane }) => supervisorOf(ctx, agents, pane) === null);
  if (found && others.length === 0) return adopt(ctx, found, name, options);
  if (found) {
    const choices = [found, ...others].map(
      ({ pane, provider }) => `${provider.name}: drover adopt ${pane.id} --name ${name}`,
    );
    throw new DroverError('usage', `more than one agent runs in ${target}. Name the pane:`, ...choices);
  }
  const [supervisor] = panes.flatMap((pane) => supervisorOf(ctx, agents, pane) ?? []);
  if (supervisor) throw new DroverError('refused', `${target} is already supervised, ${supervisor}.`);
  throw named
    ? new DroverError('failed', `nothing but a shell is running in ${target}.`, 'Start the agent there first.')
    : new DroverError(
        'failed',
        `no agent program that drover knows is running in ${target}.`,
        'Say which it is with --provider. For any other program: --provider generic',
      );
}

/** Adopts every known agent program on the server that nothing supervises. One that fails does not stop the rest. */
export async function adoptAll(
  ctx: Context,
  options: AdoptOptions,
): Promise<{ adopted: Adoption[]; failed: { pane: string; reason: string }[] }> {
  const providers = options.provider === undefined ? [...ctx.providers.values()] : [ctx.provider(options.provider)];
  if (!providers.some(({ recognize }) => recognize)) {
    throw new DroverError(
      'usage',
      `drover cannot tell "${options.provider}" from any other program, so --all would take your editors too.`,
      `Name one pane: drover adopt TARGET --name NAME --provider ${options.provider}`,
    );
  }
  const panes = await panesOn(ctx, options.socket);
  const agents = await listAgents(ctx.db);
  const table = processTable.all();
  const taken = new Set(agents.map(({ name }) => name));
  const result: Awaited<ReturnType<typeof adoptAll>> = { adopted: [], failed: [] };
  for (const pane of panes.filter((each) => supervisorOf(ctx, agents, each) === null)) {
    const found = discover(pane, providers, null, table);
    if (!found) continue;
    const name = freeName(found, taken);
    taken.add(name);
    try {
      result.adopted.push(await adopt(ctx, found, name, options));
    } catch (error) {
      result.failed.push({ pane: pane.id, reason: messageOf(error) });
    }
  }
  return result;
}

async function adopt(ctx: Context, found: Discovered, name: string, options: AdoptOptions): Promise<Adoption> {
  const { pane, process, provider } = found;
  const { agent, env, launchedAt } = await describe(ctx, found, name, options);
  const restart = await restartOf(ctx, found, agent, env);
  agent.spec.restartable = restart.restart !== null;
  if (options.conversation !== undefined && restart.restart && !restart.resumes) {
    throw new DroverError(
      'usage',
      `${provider.title} has no conversation ${options.conversation} in ${agent.spec.cwd}.`,
    );
  }
  const { conversation, spec } = agent;
  const adoption = { name, provider: provider.name, pane: pane.id, pid: process.pid, cwd: spec.cwd, conversation };

  const row = await asCaller(ctx, async (tx) => {
    const agents = await listAgents(tx, { host: ctx.home.host });
    const twin = agents.find((each) => each.wanted === 'running' && each.placement?.process.pid === process.pid);
    if (twin && isAlive(twin.placement?.process ?? null))
      throw new DroverError('refused', `${pane.id} is already supervised, as "${twin.name}".`);
    if (await findAgent(tx, name)) {
      throw new DroverError(
        'refused',
        `there is already an agent named "${name}".`,
        `Choose another name, or if that one has ended: drover rm ${name}`,
      );
    }
    if (options.dryRun) return null;
    saveEnvironment(ctx.home, name, env);
    const entry: NewEntry = { event: 'adopt', text: `${provider.name} in pane ${pane.id}, in ${spec.cwd}` };
    // The launch stays pending, and reserved, until the pane is tagged. With a placement there is nothing to launch.
    const added = await addAgent(tx, { ...agent, host: ctx.home.host, socket: options.socket }, entry);
    const placed = placementOf(added, { pane, pid: process.pid, borrowed: true });
    const login = loginOf(provider, spec, env).name;
    const placement = { ...placed, shared: found.recognized?.shared !== undefined, ...(login && { login }) };
    await updateAgent(tx, added, { placement, launchedAt, proven: true });
    return added;
  });
  if (!row) return { ...adoption, state: null, ...restart };
  leaveWitness(ctx.tmux(options.socket), pane, witnessPath(ctx.home, name));
  try {
    await tagPane(ctx.tmux(options.socket), pane.id, launchMark(ctx.home, row));
  } finally {
    await settle(ctx, name);
    await wakeWatchdog(ctx);
  }
  return { ...adoption, state: (await waitUntilUp(ctx, name)).state, ...restart };
}

/** The agent as its process and its own records describe it. The config's defaults are for new agents, not this one. */
async function describe(
  ctx: Context,
  { process, provider, recognized }: Discovered,
  name: string,
  { changes = {}, member, conversation }: AdoptOptions,
): Promise<{ agent: Launchable; env: Environment; launchedAt: number }> {
  const cwd = processTable.cwd(process.pid);
  if (cwd === null) throw new DroverError('refused', `process ${process.pid} has ended, or belongs to another user.`);
  const env = runningEnvironment(process.pid);
  const launchedAt = startTime(process);
  const pids = recognized?.shared ? [] : family(process, processTable.all()).map(({ pid }) => pid);
  const given = conversation ?? recognized?.conversation ?? null;
  const source = { cwd, env, dir: agentDir(ctx.home, name), pids, conversation: given, launchedAt };
  const running = { ...defaultSpec(cwd, {}), args: recognized?.args ?? [] };
  const agent = {
    name,
    provider: provider.name,
    spec: changeSpec(withoutOverridden(running, changes, provider), changes),
    team: member?.team ?? null,
    slot: member?.slot ?? null,
    generation: 2,
    conversation: (await provider.readRecords?.(source))?.conversation ?? given,
  };
  return { agent, env, launchedAt };
}

async function restartOf(
  ctx: Context,
  { recognized, provider }: Discovered,
  agent: Launchable,
  env: Environment,
): Promise<Pick<Adoption, 'restart' | 'resumes' | 'reason'>> {
  const watched = { restart: null, resumes: false };
  if (!recognized)
    return { ...watched, reason: `its command line does not say how to launch ${provider.title} again.` };
  if (recognized.shared) return { ...watched, reason: recognized.shared };
  try {
    const { argv, resumed } = await buildCommand(ctx, agent, env);
    return { restart: argv, resumes: resumed, reason: null };
  } catch (error) {
    return { ...watched, reason: messageOf(error) };
  }
}

async function panesOn(ctx: Context, socket: string): Promise<Pane[]> {
  await requireTool('tmux');
  return (await listPanes(ctx.tmux(socket))) ?? [];
}

/** Who has the pane. A tag that is left from an agent of this home that has ended counts for nothing. */
function supervisorOf(ctx: Context, agents: readonly Agent[], pane: Pane): string | null {
  if (pane.tag === '') return null;
  if (!pane.tag.startsWith(`${ctx.home.id}:`)) return 'under another DROVER_HOME';
  const owner = agents.find((agent) => pane.tag.startsWith(agentMark(ctx.home, agent.name)));
  return owner && (owner.pending || isAlive(owner.placement?.process ?? null)) ? `as "${owner.name}"` : null;
}

/** The session's name, unless tmux only numbered it; then the folder's. */
function freeName({ pane, process, provider }: Discovered, taken: ReadonlySet<string>): string {
  const source = /^\d+$/.test(pane.session) ? basename(processTable.cwd(process.pid) ?? '') : pane.session;
  const slug = source
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, '-')
    .slice(0, 60)
    .replace(/^[-_]+|-+$/g, '');
  const base = slug || provider.name;
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base}-${number}`;
  return name;
}
