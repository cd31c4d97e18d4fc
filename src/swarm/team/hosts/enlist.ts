import type { Context } from '../../../agents/context.ts';
import { checkOffered } from '../../../agents/hosts/offer.ts';
import { callerEnvironment } from '../../../agents/launch/environment.ts';
import type { Agent, Team } from '../../../store/schema.ts';
import { getTeam } from '../../../store/teams.ts';
import { DroverError } from '../../../system/errors.ts';
import { defaultSocket } from '../../../system/tmux/server.ts';
import { saveTeamEnvironment } from '../../workspace/layout.ts';
import { joinRemote } from '../../workspace/spread.ts';
import { checkMembers, checkPlaces } from '../checks.ts';
import { clearOwnPart, startMembers } from '../create.ts';
import { describeMember } from '../members.ts';
import { freeName } from '../reuse-name.ts';

/** The teams that this process has made something for. Nothing else is ever cleared away for another host. */
const enlisted = new Set<string>();

/** Starts this host's workers of a team that another host is creating. They get this host's environment. */
export async function enlistWorkers(ctx: Context, name: string, slots: readonly number[]): Promise<Agent[]> {
  const team = await teamInCreation(ctx, name);
  const { failover } = team.settings;
  const members = slots.map((slot) => describeMember(ctx.home, team, slot, defaultSocket()));
  const providers = [...members.map(({ provider }) => provider), ...(failover === null ? [] : [failover])];
  await checkOffered(ctx, team.repo, providers, members.length);
  const env = callerEnvironment();
  await checkMembers(ctx, team, members, { env, socket: defaultSocket() });
  await freeName(ctx, name);
  await checkPlaces(ctx, team, members);
  await joinRemote(ctx, team);

  enlisted.add(name);
  saveTeamEnvironment(ctx.home, name, env);
  return startMembers(ctx, team, members);
}

export async function dismissWorkers(ctx: Context, name: string): Promise<void> {
  const team = await teamInCreation(ctx, name);
  if (enlisted.delete(name)) await clearOwnPart(ctx, team);
}

async function teamInCreation(ctx: Context, name: string): Promise<Team> {
  const team = await getTeam(ctx.db, name);
  if (team.status === 'creating' && team.settings.spread?.clones[ctx.home.host]) return team;
  throw new DroverError('refused', `team ${name} is not being created here.`);
}
