import { existsSync } from 'node:fs';
import type { Context } from '../../agents/context.ts';
import { type AgentCommand, buildCommand } from '../../agents/launch/command.ts';
import { checkSessionIsFree } from '../../agents/launch/launch.ts';
import { probeSandbox } from '../../agents/sandbox/probe.ts';
import { findReboundEnter } from '../../providers/keybindings.ts';
import type { Environment } from '../../providers/provider.ts';
import { findAgent } from '../../store/agents.ts';
import type { Placement, Team } from '../../store/schema.ts';
import { findTeam } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { teamDir } from '../../system/home.ts';
import { availableMemoryMb } from '../../system/memory.ts';
import { listSome, plural, present } from '../../system/text.ts';
import { listPanes } from '../../system/tmux/panes.ts';
import { workspaceOf } from '../workspace/index.ts';
import { refuseIfClaimed } from '../workspace/isolated/branches.ts';
import { isWorker } from '../workspace/layout.ts';
import { uncommittedWork } from '../workspace/repository.ts';
import { MEMBER_MB, type Member, withProvider } from './members.ts';

// What is checked before a team is made, while the person is still there to put it right.

function taken(what: string): DroverError {
  return new DroverError('refused', `${what} already exists.`, 'Choose another name for the team with --name.');
}

/** Refuses a name that the store has. */
export async function checkRoom(ctx: Context, team: Team, members: readonly Member[]): Promise<void> {
  const namesake = await findTeam(ctx.db, team.name);
  if (namesake && namesake.status !== 'archived') {
    const hint = `Choose another name with --name, or free this one: drover swarm archive ${team.name}`;
    throw new DroverError('refused', `a team named "${team.name}" already exists.`, hint);
  }
  for (const { name } of members) if (await findAgent(ctx.db, name)) throw taken(`an agent named "${name}"`);
}

/** Refuses a folder or a branch that is in the way on this machine. */
export async function checkPlaces(ctx: Context, team: Team, members: readonly Member[]): Promise<void> {
  if (existsSync(teamDir(ctx.home, team.name))) throw taken(`the folder ${teamDir(ctx.home, team.name)}`);
  for (const worker of members.filter((member) => isWorker(member) && member.host === ctx.home.host)) {
    const obstacle = await workspaceOf(team).findObstacle(team, worker);
    if (obstacle) throw taken(obstacle);
  }
  await refuseIfClaimed(ctx.home, team, 'Choose another name for the team with --name.');
}

/** Refuses a tmux session's name that is in use on this machine, and a program that cannot be launched on it. */
export async function checkMembers(
  ctx: Context,
  team: Team,
  members: readonly (Member & { placement?: Placement | null })[],
  request: { env: Environment; socket: string },
): Promise<void> {
  if (team.settings.member.permissions === 'sandbox') await probeSandbox(ctx.home);
  const panes = await listPanes(ctx.tmux(request.socket));
  for (const member of members) checkSessionIsFree(ctx, member.name, panes, member.placement);
  const { failover } = team.settings;
  const standIns =
    failover === null
      ? []
      : members
          .filter(isWorker)
          .slice(-1)
          .map((member) => withProvider(member, failover));
  for (const member of new Map([...standIns, ...members].map((each) => [each.provider, each])).values()) {
    await trialCommand(ctx, team, member, request.env);
  }
}

/** How the member would be launched. That is asked in the checkout, since a provider may look into the folder. */
export function trialCommand(ctx: Context, { repo }: Team, member: Member, env: Environment): Promise<AgentCommand> {
  return buildCommand(ctx, { ...member, generation: 1, spec: { ...member.spec, cwd: repo } }, env);
}

export async function warningsFor(team: Team, members: number): Promise<string[]> {
  const available = availableMemoryMb();
  const dirty = await uncommittedWork(team);
  const fate = workspaceOf(team).wording(team).uncommitted;
  const { folders, verifyCommand, untested } = team.settings;
  return present([
    members * MEMBER_MB > available &&
      `${plural(members, 'member')} may need ${members * MEMBER_MB} MB of memory, and ${available} MB is available. While memory is low the team does one task at a time, so consider fewer --agents.`,
    folders && `The team works and verifies in ${folders.work}. For the whole repository, run this in ${team.repo}.`,
    dirty.length > 0 && `${team.repo} has ${plural(dirty.length, 'uncommitted file')}: ${listSome(dirty, 5)}. ${fate}`,
    verifyCommand === null &&
      (untested
        ? 'There is no verify command, so the work will not be tested. Give one with --verify-cmd.'
        : "There is no verify command, so the work will not be tested, and `swarm wait` will exit 1. Give one with --verify-cmd. A person may choose to have none, with --verify-cmd ''."),
  ]);
}

/** A warning for each of the team's programs in which Enter would not send a task. */
export function keyWarnings(ctx: Context, { settings, repo }: Team, env: Environment): string[] {
  const providers = [...settings.providers, settings.failover, settings.reviewer].flatMap((name) =>
    name ? ctx.provider(name) : [],
  );
  return findReboundEnter(providers, env, repo).map(({ problem, remedy }) => `${problem} ${remedy}`);
}

/** Whether a person has asked for no verify command, which is not the same as none being found. */
export function choosesNoVerify({ caller }: Context, given: string | undefined): boolean {
  return !caller && given !== undefined && commandOr(given, () => null) === null;
}

/** The command that was given, or else the detected one. An empty one, or `:`, is none. */
export function commandOr(given: string | undefined, detect: () => string | null): string | null {
  if (given === undefined) return detect();
  return ['', ':'].includes(given.trim()) ? null : given;
}
