import type { Environment } from '../../providers/provider.ts';
import { findAgent, listAgents, ownWorkspace } from '../../store/agents.ts';
import type { NewEntry } from '../../store/journal.ts';
import { addMessage, PERSON } from '../../store/messages.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import type { Budgets } from '../../store/tables/budgets.ts';
import { findTeam } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { checkName } from '../../system/names.ts';
import { counterpart } from '../../system/own-code/paths.ts';
import { isAlive, thisProcess } from '../../system/processes.ts';
import { requireTool } from '../../system/tmux/install.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { spentByAgent } from '../allowance/budgets.ts';
import { refuseIfSpent, refuseUnpriced } from '../allowance/checks.ts';
import { refuseForMember, withBudgets } from '../allowance/set-budget.ts';
import { asCaller } from '../caller.ts';
import type { Context } from '../context.ts';
import { buildCommand, type Launchable } from '../launch/command.ts';
import { saveEnvironment } from '../launch/environment.ts';
import { checkSessionIsFree, type Place } from '../launch/launch.ts';
import {
  changeSpec,
  checkFolder,
  defaultSpec,
  droppedOptions,
  type SpecChanges,
  withoutOverridden,
} from '../launch/spec.ts';
import { withGrants, withWorkplace } from '../sandbox/grants.ts';
import { probeSandbox } from '../sandbox/probe.ts';
import { addAgent, requestLaunch } from '../state.ts';
import { wakeWatchdog } from '../wake.ts';
import { settle } from './settle.ts';

export interface SpawnRequest {
  name: string;
  provider: string | undefined;
  changes: SpecChanges;
  env: Environment;
  /** A conversation to go on with, if drover has none for this name. */
  conversation?: string | undefined;
  /** It goes on with that conversation even if drover has another. */
  pinned?: boolean | undefined;
}

/** What spawning would launch: a stopped agent's settings and conversation, with the request on top. */
export async function resolveSpawn(ctx: Context, request: SpawnRequest, earlier: Agent | null): Promise<Launchable> {
  const provider = ctx.provider(request.provider ?? earlier?.provider ?? ctx.config.spawn.provider ?? 'claude').name;
  const same = earlier?.provider === provider ? earlier : null;
  const base = same
    ? withoutOverridden(same.spec, request.changes, ctx.provider(provider))
    : defaultSpec(earlier?.spec.cwd ?? '.', ctx.config.spawn);
  const { cwd: named = base.cwd, workplace = (earlier && ownWorkspace(earlier)) ?? undefined } = request.changes;
  // For an agent with a workspace of its own, a folder of the checkout means the same folder in there.
  const cwd = (workplace && counterpart(workplace, checkFolder(named))) ?? named;
  // Trust and the first prompt were given for the folder that it had.
  const carried = checkFolder(cwd) === base.cwd ? base : { ...base, trust: false, prompt: null };
  const changed = changeSpec(carried, {
    ...request.changes,
    ...budgetsFor(ctx, request, earlier),
    reserve:
      request.changes.reserve ?? earlier?.spec.reserve ?? (earlier?.team ? 0 : ctx.config.spawn.reserve) ?? undefined,
    cwd,
    workplace,
    restartable: true,
  });
  const spec = await withWorkplace(withGrants(changed, ctx.config.sandbox, request.env), request.env);
  await refuseUnpriced(ctx.config.prices, spec, [{ provider: ctx.provider(provider), spec }], request.env);
  const kept = same?.spec.cwd === spec.cwd && !request.pinned ? same.conversation : null;
  return {
    name: checkName(request.name, 'agent'),
    provider,
    spec,
    team: earlier?.team ?? null,
    slot: earlier?.slot ?? null,
    generation: (earlier?.generation ?? 0) + 1,
    conversation: kept ?? request.conversation ?? null,
  };
}

/** Budgets stay with an agent, whatever its program. */
function budgetsFor(ctx: Context, { changes }: SpawnRequest, earlier: Agent | null): SpecChanges {
  if (earlier?.team) {
    if (changes.budget !== undefined || changes.taskBudget !== undefined) refuseForMember(earlier);
    return { teamBudgeted: earlier.spec.teamBudgeted };
  }
  const { budget, taskBudget } = ctx.config.spawn;
  return withBudgets(withBudgets<Budgets>({ budget, taskBudget }, earlier?.spec ?? {}), changes);
}

/** The program's options from a stopped agent's last launch that this request's flags override. */
export async function overriddenOptions(ctx: Context, { name, provider, changes }: SpawnRequest): Promise<string[]> {
  const earlier = await findAgent(ctx.db, name);
  if (!earlier || changes.args || (provider ?? earlier.provider) !== earlier.provider) return [];
  if (isElsewhere(ctx.db, earlier) ? earlier.wanted === 'running' : isLive(earlier)) return [];
  const kept = withoutOverridden(earlier.spec, changes, ctx.provider(earlier.provider));
  return droppedOptions(earlier.spec.args, kept.args);
}

/** Whether the agent is running, or on its way to. */
export function isLive(agent: Agent): boolean {
  if (agent.wanted !== 'running' || agent.state === 'lost') return false;
  return agent.pending === 'launch' || isAlive(agent.placement?.process ?? null);
}

/**
 * Launches a supervised agent on the tmux server at `socket`, in a session of its own unless `place` says otherwise.
 * Everything that can be refused is refused before anything is made. False when it was running already.
 */
export async function spawnAgent(ctx: Context, request: SpawnRequest, socket: string, place?: Place): Promise<boolean> {
  const earlier = await findAgent(ctx.db, checkName(request.name, 'agent'));
  if (earlier && isElsewhere(ctx.db, earlier)) {
    throw new DroverError(
      'refused',
      `the name "${earlier.name}" belongs to an agent on host ${earlier.host}.`,
      `Choose another, or resume that one: drover spawn ${earlier.name} --host ${earlier.host}`,
    );
  }
  if (earlier && isLive(earlier)) {
    await wakeWatchdog(ctx);
    return false;
  }
  const wanted = await resolveSpawn(ctx, request, earlier);
  if (wanted.spec.permissions === 'sandbox') await probeSandbox(ctx.home);
  const { resumed } = await buildCommand(ctx, wanted, request.env);
  if (earlier && wanted.spec.budget) {
    const spend = await spentByAgent(ctx.db, ctx.config.prices, earlier);
    refuseIfSpent(wanted.name, wanted.spec.budget, spend, `drover spawn ${wanted.name} --budget`);
  }
  await requireTool('tmux');
  if (!place) checkSessionIsFree(ctx, wanted.name, await listPanes(ctx.tmux(socket)), earlier?.placement);

  const stored = await asCaller(ctx, async (tx) => {
    const current = await findAgent(tx, wanted.name);
    if (current?.generation !== earlier?.generation) return false;
    await refuseIfTeamEnded(tx, wanted);
    await checkConversationIsFree(tx, wanted);
    saveEnvironment(ctx.home, wanted.name, request.env);
    const entry: NewEntry = { event: 'spawn', text: `${wanted.provider} in ${wanted.spec.cwd}` };
    const agent = { ...wanted, host: ctx.home.host, socket };
    const operator = isAlive(current?.operator ?? null) ? {} : { operator: thisProcess() };
    const history = wanted.spec.taskBudget ? { askedAt: Date.now() } : {};
    if (current) await requestLaunch(tx, current, entry, { ...agent, ...operator, proven: false, history });
    else await addAgent(tx, agent, entry);
    const { prompt } = request.changes;
    if (resumed && prompt)
      await addMessage(tx, agent, { sender: ctx.caller?.name ?? PERSON, type: 'prompt', text: prompt });
    return true;
  });
  await wakeWatchdog(ctx);
  if (stored) await settle(ctx, wanted.name, place);
  return stored;
}

/** For a launch that someone asks for. The watchdog would stop such a member again at once. */
export async function refuseIfTeamEnded(db: Db, { name, team }: Pick<Agent, 'name' | 'team'>): Promise<void> {
  const status = team === null ? null : (await findTeam(db, team))?.status;
  if (status !== 'shutdown' && status !== 'archived') return;
  throw new DroverError(
    'refused',
    `agent "${name}" belongs to team ${team}, which is shut down, so it cannot be started by itself.`,
    `Bring the team back: drover swarm resume ${team}`,
  );
}

/** Two programs that write one transcript corrupt it. */
async function checkConversationIsFree(db: Db, { name, conversation }: Launchable): Promise<void> {
  if (conversation === null) return;
  const holder = (await listAgents(db)).find((agent) => agent.conversation === conversation && isLive(agent));
  if (!holder || holder.name === name) return;
  throw new DroverError(
    'refused',
    `conversation ${conversation} is open in agent "${holder.name}".`,
    `Stop that one first: drover stop ${holder.name}`,
  );
}
