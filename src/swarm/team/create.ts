import { mkdirSync } from 'node:fs';
import { asCaller, checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { saveEnvironment } from '../../agents/launch/environment.ts';
import { removeAgent, stopAgent } from '../../agents/lifecycle/lifecycle.ts';
import { startingInTurn, waitUntilUp } from '../../agents/lifecycle/ready.ts';
import { settle } from '../../agents/lifecycle/settle.ts';
import { Observer } from '../../agents/observe/observer.ts';
import { addAgent, requestStop } from '../../agents/state.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { LOOP } from '../../mail/wording.ts';
import { bySlot, getAgent, listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON, WATCHDOG } from '../../store/messages.ts';
import { operating } from '../../store/operator.ts';
import { isReviewer } from '../../store/reviews.ts';
import type { Agent, Db, StoredSource, Team } from '../../store/schema.ts';
import { addTasks } from '../../store/tasks.ts';
import { awaitsPlan, findTeam, getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { LEDGER_TABLES } from '../../store/usage.ts';
import { DroverError, messageOf } from '../../system/errors.ts';
import { removeFolder } from '../../system/files.ts';
import { teamDir } from '../../system/home.ts';
import { thisProcess } from '../../system/processes.ts';
import { plural } from '../../system/text.ts';
import { sourceOf } from '../sources/index.ts';
import { loopBrief, planningBrief, tellLeader } from '../tasks/prompts.ts';
import { tickOf } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import {
  isWorker,
  memberName,
  privatePath,
  saveTeamEnvironment,
  sharedPath,
  teamEnvironment,
} from '../workspace/layout.ts';
import type { Blueprint } from './blueprint.ts';
import { startWatchingCheckout } from './checkout-watch.ts';
import { checkPlaces } from './checks.ts';
import { writeFolder } from './folder.ts';
import type { Member } from './members.ts';
import { freeName } from './reuse-name.ts';
import { openLogSession } from './watching.ts';

/** Makes the team and returns its members once each is ready or blocked. If that fails, nothing of it is left. */
export async function createSwarm(
  ctx: Context,
  blueprint: Blueprint,
  progress?: (step: string) => void,
): Promise<Agent[]> {
  const { team, members } = blueprint;
  await storeNewTeam(ctx, blueprint);
  // Should this process be killed, the watchdog removes the half-made team.
  await wakeWatchdog(ctx);

  const agents = await operating(ctx.db, 'teams', team.name, async () => {
    try {
      saveTeamEnvironment(ctx.home, team.name, blueprint.env);
      await startWatchingCheckout(ctx, team);
      await workspaceOf(team).share(ctx, team, team.baseCommit);
      const startOn = (host: string): Promise<Agent[]> => {
        const its = members.filter((member) => member.host === host);
        if (host === team.host) return startMembers(ctx, team, its, progress);
        progress?.(`Starting ${plural(its.length, 'worker')} on host ${host}.`);
        return ctx.ask(host, 'enlist', { team: team.name, slots: its.map(({ slot }) => slot) });
      };
      const groups = await allOrFirstError([...new Set(members.map(({ host }) => host))].map(startOn));
      const started = groups.flat().sort(bySlot);
      await open(ctx, blueprint, await sourceOf(team).register(ctx));
      return started;
    } catch (error) {
      await dismantle(ctx, team.name, messageOf(error));
      throw error;
    }
  });
  await writeFolder(ctx, team.name);
  if (team.settings.watchdog) await openLogSession(ctx, team);
  await wakeWatchdog(ctx);
  return agents;
}

/** Stores the team as being created, once an archived team of that name has made way. */
export async function storeNewTeam(ctx: Context, { team, tasks, members }: Blueprint): Promise<void> {
  await checkFence(ctx.db, ctx.caller);
  await freeName(ctx, team.name);
  await checkPlaces(ctx, team, members);
  await asCaller(ctx, async (tx) => {
    if (await findTeam(tx, team.name)) throw new DroverError('refused', `a team named "${team.name}" already exists.`);
    await tx
      .insertInto('teams')
      .values({ ...team, operator: thisProcess() })
      .execute();
    await addTasks(tx, team.name, tasks);
  });
}

/** Readies and launches members on this machine. */
export async function startMembers(
  ctx: Context,
  team: Team,
  members: readonly Member[],
  progress?: (step: string) => void,
): Promise<Agent[]> {
  const workspace = workspaceOf(team);
  const { making } = workspace.wording(team);
  if (making) progress?.(making);
  for (const text of await workspace.prepare(ctx, team)) {
    progress?.(text);
    await record(ctx.db, aboutTeam(team), { event: 'workspace-incomplete', text });
  }
  await allOrFirstError(members.filter(isWorker).map((worker) => workspace.make(ctx, team, worker)));
  progress?.(`Starting ${plural(members.length, 'member')}.`);
  const [observer, inTurn] = [new Observer(ctx), startingInTurn(ctx)];
  return allOrFirstError(members.map((member) => inTurn(member, () => startMember(ctx, member, observer))));
}

/** Launches a member whose workplace is ready. */
export async function startMember(ctx: Context, member: Member, observer?: Observer): Promise<Agent> {
  // A sandbox shows only what exists when it starts.
  mkdirSync(sharedPath(ctx.home, member.team, ''), { recursive: true, mode: 0o700 });
  if (isReviewer(member)) mkdirSync(member.spec.cwd, { recursive: true, mode: 0o700 });
  await atomically(ctx.db, async (tx) => {
    await addAgent(tx, member, { event: 'spawn', text: `${member.provider} in ${member.spec.cwd}` });
    saveMemberEnvironment(ctx, await getTeam(tx, member.team), member.name);
  });
  return bringUp(ctx, member.name, observer);
}

export function saveMemberEnvironment({ home }: Context, team: Team, name: string): void {
  saveEnvironment(home, name, { ...teamEnvironment(home, team.name), ...sourceOf(team).tracker?.environment(name) });
}

/** Carries out a member's launch. One that is slow to come up is returned as `starting`. */
export async function bringUp(ctx: Context, name: string, observer?: Observer): Promise<Agent> {
  await settle(ctx, name);
  return waitUntilUp(ctx, name, observer).catch((error: unknown) => {
    if (error instanceof DroverError && error.kind === 'timeout') return getAgent(ctx.db, name);
    throw error;
  });
}

/** Removes a team whose creator has died. No task has been handed out, so there is no work to lose. */
export function removeAbandoned(ctx: Context, team: Team): Promise<void> {
  return operating(ctx.db, 'teams', team.name, () =>
    dismantle(ctx, team.name, 'the command that was creating it ended'),
  );
}

function open(ctx: Context, { team, tasks, members }: Blueprint, source: StoredSource): Promise<void> {
  const { creator } = team.settings;
  return atomically(ctx.db, async (tx) => {
    await updateTeam(tx, team.name, { status: 'running', source });
    await record(tx, aboutTeam(team), {
      event: 'created',
      text: `${plural(members.length, 'member')} and ${plural(tasks.length, 'task')}, in ${team.repo}${creator ? `, by agent ${creator}` : ''}`,
    });
    await briefLeader(ctx, tx, team);
  });
}

/** Sets a leader that has just been launched to its loop, and to a plan that is still to be made. */
export async function briefLeader(ctx: Context, tx: Db, team: Team): Promise<void> {
  const { useLoop, creator = PERSON } = team.settings;
  if (useLoop)
    await tellLeader(tx, team.name, { sender: WATCHDOG, type: LOOP, text: loopBrief(team, tickOf(ctx, team)) });
  const { goal } = sourceOf(team);
  if (goal && awaitsPlan(team))
    await tellLeader(tx, team.name, { sender: creator, type: 'task', text: planningBrief(team, goal) });
}

async function dismantle(ctx: Context, name: string, why: string): Promise<void> {
  const team = await findTeam(ctx.db, name);
  if (team?.status !== 'creating') return;
  const others = Object.keys(team.settings.spread?.clones ?? {}).filter((host) => host !== team.host);
  await Promise.allSettled(others.map((host) => ctx.ask(host, 'dismiss', { team: name })));
  await clearOwnPart(ctx, team);
  await atomically(ctx.db, async (tx) => {
    // Only a host that did not answer has members left.
    for (const member of await listAgents(tx, { team: name }))
      await requestStop(tx, member, { event: 'stop', text: 'its team could not be created' });
    await tx.deleteFrom('tasks').where('team', '=', name).execute();
    for (const table of LEDGER_TABLES)
      await tx.updateTable(table).set({ team: null, task: null }).where('team', '=', name).execute();
    await tx.deleteFrom('teams').where('name', '=', name).execute();
    await record(tx, aboutTeam(team), { event: 'create-failed', text: `team ${name} was removed: ${why}` });
  });
}

/** Removes all that this machine has of a team that was never opened. */
export async function clearOwnPart(ctx: Context, team: Team): Promise<void> {
  const { name } = team;
  const members = await listAgents(ctx.db, { team: name, host: ctx.home.host });
  await allOrFirstError(members.map((member) => dismissMember(ctx, member.name)));
  for (let slot = 1; slot <= team.settings.workers; slot++)
    await workspaceOf(team).discard(ctx, team, memberName(name, slot));
  for (const dir of [teamDir(ctx.home, name), privatePath(ctx.home, name)]) await removeFolder(dir);
}

export async function dismissMember(ctx: Context, name: string): Promise<void> {
  await stopAgent(ctx, name);
  await removeAgent(ctx, name);
}

/** Waits for all, so that nothing is still being made while a failure is cleared up. */
export async function allOrFirstError<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
