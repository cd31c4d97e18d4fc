import { findAgent, getAgent } from '../store/agents.ts';
import { isReviewer } from '../store/reviews.ts';
import type { Agent, AgentSpec, Db, Team } from '../store/schema.ts';
import { findTeam, planApproval } from '../store/teams.ts';
import { DroverError } from '../system/errors.ts';
import { type Caller, checkFence, fullName, teamMeant } from './caller.ts';
import { RIGHTS, type Role } from './rights.ts';

/** A command or an MCP call, as far as `RIGHTS` cares. */
export interface Invocation {
  /** Such as `task skip`. */
  command: string;
  /** Those that were given, without their dashes. */
  flags: readonly string[];
  team?: string | undefined;
  agent?: string | undefined;
  task?: string | undefined;
}

const ASK_YOUR_USER = 'Tell your user what you need, and let them run it.';

const ROLE_NAMES: Record<Role, string> = {
  any: 'any agent',
  self: 'that agent itself',
  worker: "that team's workers",
  leader: "that team's leader",
  reviewer: "that team's reviewer",
  creator: 'the agent that created the team',
  outsider: 'an agent in no team and no sandbox',
  unconfined: 'an agent in no sandbox',
};

/** Refuses unless `RIGHTS` lets the caller do this. A person may do anything. */
export async function permit(db: Db, caller: Caller | null, invocation: Invocation): Promise<void> {
  if (!caller) return;
  const who = permitWording(caller, invocation);
  if (who.includes('any')) return;

  // For a caller that drover does not know, `checkFence` throws the right error.
  const self = (await findAgent(db, caller.name)) ?? ((await checkFence(db, caller)) as Agent);
  const other = invocation.agent === undefined ? self : await getAgent(db, fullName(self, invocation.agent));
  const team = await teamConcerned(db, caller, invocation, other);
  if (!rolesOf(caller, self, other, team).some((role) => who.includes(role)))
    throw refusal(self, invocation, who, team);
  if (team) refuseToOverrule(team, invocation, other !== self);
}

/** Whether it makes no difference who is calling, so that nobody need find out. */
export function isOpenToAll({ command, flags }: Invocation): boolean {
  const right = RIGHTS[command];
  return right?.who.includes('any') === true && flags.every((flag) => isAllowedFlag(right.flags, flag));
}

/** The members of an agent's team run in a sandbox, which no argument of their program may loosen. */
export function permitMembers(caller: Caller | null, { permissions, args }: AgentSpec): void {
  if (!caller) return;
  if (args.length > 0) throw forAPerson(caller, "giving a team's program arguments");
  if (permissions !== 'sandbox') throw forAPerson(caller, 'a team without a sandbox', 'Give --permissions sandbox.');
}

/** drover runs a task's check without asking, so an agent may give one only where its own code is run that way already. */
export function agentsMayGiveChecks({ settings: { member, verifyCommand } }: Team): boolean {
  return member.permissions !== 'ask' && (member.permissions !== 'edits' || verifyCommand !== null);
}

export function permitCheck(caller: Caller | null, team: Team): void {
  if (caller && !agentsMayGiveChecks(team))
    throw forAPerson(
      caller,
      `--verify in a team with --permissions ${team.settings.member.permissions}`,
      'Leave it out.',
    );
}

/** Refuses what the command's words alone rule out, and returns the roles that may run it. */
export function permitWording(caller: Caller, { command, flags }: Invocation): readonly Role[] {
  const right = RIGHTS[command];
  if (!right) throw forAPerson(caller, `"${command}"`);
  const flag = flags.find((each) => !isAllowedFlag(right.flags, each));
  if (flag) throw forAPerson(caller, `--${flag}`);
  if (!caller.confined) return right.who;
  if (!right.sandbox) throw new DroverError('refused', `"${command}" cannot be run from a sandbox.`);
  const outside = flags.find((each) => right.outsideFlags?.includes(each));
  if (outside) throw new DroverError('refused', `--${outside} cannot be given from a sandbox.`, 'Leave it out.');
  return right.who;
}

function isAllowedFlag(allowed: readonly string[] | undefined, flag: string): boolean {
  return flag === 'json' || (allowed?.includes(flag) ?? true);
}

async function teamConcerned(db: Db, caller: Caller, invocation: Invocation, other: Agent): Promise<Team | null> {
  // Only the `task` verbs have a team by default: `hold` with none is about the whole machine.
  if (invocation.team !== undefined || invocation.command.startsWith('task '))
    return teamMeant(db, caller, invocation.team);
  return invocation.agent !== undefined && other.team !== null ? findTeam(db, other.team) : null;
}

function rolesOf(caller: Caller, self: Agent, other: Agent, team: Team | null): Role[] {
  const member = team !== null && self.team === team.name;
  const outsider = self.team === null && !caller.confined;
  const roles: Record<Role, boolean> = {
    any: true,
    self: other.name === self.name,
    worker: member && (self.slot ?? 0) > 0,
    leader: member && self.slot === 0,
    reviewer: member && isReviewer(self),
    // An agent that was later given the creator's name is another agent.
    creator: outsider && team?.settings.creator === self.name && self.createdAt <= team.createdAt,
    outsider,
    unconfined: !caller.confined && !isReviewer(self),
  };
  return (Object.keys(roles) as Role[]).filter((role) => roles[role]);
}

/** What a person set aside or turned off stays so until a person says otherwise. */
function refuseToOverrule(team: Team, { command, task, flags }: Invocation, toAnother: boolean): void {
  const { name, settings, sealed } = team;
  if (/^task (retry|skip|block|edit|remove)$/.test(command) && settings.setAside?.includes(task ?? '')) {
    const why = `a person set task ${task} aside or has yet to approve it, so only a person can change it.`;
    throw new DroverError('refused', why, ASK_YOUR_USER);
  }
  // A worker would do what a message asks, with no task.
  const writes = (command === 'send' && toAnother) || (command === 'swarm inbox' && flags.includes('msg'));
  if (writes && !sealed && planApproval(team))
    throw new DroverError(
      'refused',
      `no agent writes to team ${name} until a person has approved its plan.`,
      ASK_YOUR_USER,
    );
  if (command === 'swarm attach-watchdog' && !settings.watchdog)
    throw new DroverError('refused', `a person turned the watchdog of team ${name} off.`, ASK_YOUR_USER);
}

function forAPerson(caller: Caller, what: string, hint = ASK_YOUR_USER): DroverError {
  return new DroverError('refused', `${what} is for a person, and this is agent "${caller.name}".`, hint);
}

function refusal(self: Agent, invocation: Invocation, who: readonly Role[], team: Team | null): DroverError {
  if (self.team !== null && invocation.team !== undefined && self.team !== team?.name)
    return new DroverError(
      'refused',
      `you belong to team ${self.team}, not ${invocation.team}.`,
      'Name no other team.',
    );
  const about = invocation.agent ? ` for "${invocation.agent}"` : team ? ` for team ${team.name}` : '';
  const stuckWorker = (self.slot ?? 0) > 0 && invocation.command.startsWith('task ');
  return new DroverError(
    'refused',
    `agent "${self.name}" may not run "${invocation.command}"${about}.`,
    `That is for: ${['a person', ...who.map((role) => ROLE_NAMES[role])].join('; ')}.`,
    stuckWorker ? 'If you cannot go on, run: drover task block --reason "why"' : ASK_YOUR_USER,
  );
}
