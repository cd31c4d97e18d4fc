import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { checkSessionIsFree } from '../../agents/launch/launch.ts';
import { waitUntilUp } from '../../agents/lifecycle/ready.ts';
import { settle } from '../../agents/lifecycle/settle.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutTeam, lastEntry, record } from '../../store/journal.ts';
import type { Agent, Team } from '../../store/schema.ts';
import { listAttempts } from '../../store/tasks.ts';
import { assignsTasks, reopenTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { checkName } from '../../system/names.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { isSettled } from '../tasks/graph.ts';
import { tellLeader } from '../tasks/prompts.ts';
import { readTeam } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import { isWorker, MAX_WORKERS, shortName, teamEnvironment } from '../workspace/layout.ts';
import { checkPrices } from './budgets.ts';
import { trialCommand } from './checks.ts';
import { dismissMember, startMember } from './create.ts';
import { writeFolder } from './folder.ts';
import { describeMember, type Member } from './members.ts';
import { operateOnTeam, refuseUnlessRunning } from './operate.ts';

export interface JoinRequest {
  as: string;
  provider?: string | undefined;
  /** Used when the team has no member left to say which tmux server it is on. */
  socket: string;
}

/** Names that the team's own sessions, branches and senders have. */
const RESERVED = /^(leader|watchdog|result|user|system)$|(^|-)unfinished-\d+(-|$)/;

/** Adds the worker `<team>-<as>`, and returns it once it is ready or blocked. If that fails, nothing of it is left. */
export async function joinSwarm(ctx: Context, name: string, request: JoinRequest): Promise<Agent> {
  await checkFence(ctx.db, ctx.caller);
  const agent = await operateOnTeam(ctx, name, async () => {
    const added = await findUnannounced(ctx, name, request.as);
    if (added) {
      await settle(ctx, added.name);
      return waitUntilUp(ctx, added.name);
    }
    const { team, member } = await admit(ctx, name, request);
    try {
      await workspaceOf(team).make(ctx, team, member);
      return await startMember(ctx, member);
    } catch (error) {
      // It never came up, so it was given no task and there is no work to lose.
      if ((await findAgent(ctx.db, member.name))?.team === team.name) await dismissMember(ctx, member.name);
      await workspaceOf(team).discard(ctx, team, member.name);
      throw error;
    }
  });
  await atomically(ctx.db, async (tx) => {
    const { team, tasks } = await readTeam(tx, name);
    const text = `${agent.name} joined the team`;
    await record(tx, aboutTeam(team, agent.name), { event: 'joined', text });
    await tellLeader(tx, name, { sender: agent.name, type: 'status', text, filed: true });
    // A team that had stopped for want of a worker can go on.
    if (tasks.some((task) => !isSettled(task))) await reopenTeam(tx, name);
  });
  await writeFolder(ctx, name);
  await wakeWatchdog(ctx);
  return agent;
}

/** The worker of a `join` that was interrupted while it waited for the program to come up. */
async function findUnannounced(ctx: Context, name: string, as: string): Promise<Agent | undefined> {
  const { team, members } = await readTeam(ctx.db, name);
  const agent = members.find((member) => member.name === `${name}-${shortName(name, as)}`);
  if (team.status !== 'running' || agent?.wanted !== 'running' || agent.host !== ctx.home.host) return undefined;
  if ((agent.slot ?? 0) <= team.settings.workers) return undefined;
  // The journal is pruned, so a missing entry counts only while the one before it is still there.
  const spawned = (await lastEntry(ctx.db, agent.name, 'spawn')) !== null;
  return spawned && (await lastEntry(ctx.db, agent.name, 'joined')) === null ? agent : undefined;
}

/** Refuses all that can be refused, and changes nothing but what an interrupted `join` left. */
async function admit(ctx: Context, name: string, request: JoinRequest): Promise<{ team: Team; member: Member }> {
  const { team, members } = await readTeam(ctx.db, name);
  const short = shortName(name, checkName(request.as, 'worker'));
  const full = checkName(`${name}-${short}`, 'worker');
  if (RESERVED.test(short))
    throw new DroverError('usage', `a worker cannot be called "${short}".`, 'Choose another name with --as.');
  refuseUnlessRunning(team);
  if (!assignsTasks(team)) {
    throw new DroverError(
      'refused',
      `team ${name} was taken over, and its leader can give work only to the workers that it knows.`,
      `Add one with the tool that made the team (/swarm-join), then run: drover swarm attach-watchdog ${name}`,
    );
  }
  if (members.filter(isWorker).length >= MAX_WORKERS)
    throw new DroverError('refused', `team ${name} is full: it has ${MAX_WORKERS} workers.`);

  const slot = Math.max(team.settings.workers, ...members.map((member) => member.slot ?? 0)) + 1;
  const socket = members.find(({ host }) => host === ctx.home.host)?.socket ?? request.socket;
  const member = describeMember(ctx.home, withOnlyProvider(ctx, team, request.provider), slot, socket, full);
  const taken = (what: string): DroverError =>
    new DroverError('refused', `${what} already exists.`, 'Choose another name with --as.');
  if (await findAgent(ctx.db, full)) throw taken(`an agent named "${full}"`);
  const workspace = workspaceOf(team);
  const hadTask = (await listAttempts(ctx.db, name)).some(({ agent }) => agent === full);
  if (!hadTask) await workspace.discardUnused(ctx, team, member);
  const obstacle = await workspace.findObstacle(team, member);
  if (obstacle) throw taken(obstacle);
  checkSessionIsFree(ctx, full, await listPanes(ctx.tmux(socket)));
  const env = teamEnvironment(ctx.home, name);
  await trialCommand(ctx, team, member, env);
  await checkPrices(ctx, team.settings, [member], env);
  return { team, member };
}

/** The team as if it had only that provider. A model's name and a program's arguments belong to the team's first. */
function withOnlyProvider(ctx: Context, team: Team, provider: string | undefined): Team {
  if (provider === undefined) return team;
  const { providers, member } = team.settings;
  const chosen = ctx.provider(provider).name;
  const spec = chosen === providers[0] ? member : { ...member, model: null, fallbackModel: null, args: [] };
  return { ...team, settings: { ...team.settings, providers: [chosen], member: spec } };
}
