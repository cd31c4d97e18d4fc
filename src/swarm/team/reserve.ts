import { checkReserve } from '../../agents/allowance/reserve-checks.ts';
import { storeSpec } from '../../agents/allowance/set-budget.ts';
import type { Context } from '../../agents/context.ts';
import type { Environment } from '../../providers/provider.ts';
import { findAgent, listAgents, updateAgent } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Agent, AgentSpec, Db, Team } from '../../store/schema.ts';
import { changeSettings, getTeam } from '../../store/teams.ts';
import { withProvider } from './members.ts';

/** An agent with a reserve must not get round it by making a team. */
export async function withCreatorsReserve({ db, caller }: Context, member: AgentSpec): Promise<AgentSpec> {
  const reserve = (caller && (await findAgent(db, caller.name))?.spec.reserve) ?? 0;
  return reserve > (member.reserve ?? 0) ? { ...member, reserve } : member;
}

/** What `checkReserve` says of the members, and of the program that would take over from a capped one. */
export function checkTeamReserve(
  ctx: Context,
  { settings }: Team,
  members: readonly Pick<Agent, 'host' | 'provider' | 'spec'>[],
  env: Environment,
  asked: number | undefined,
): Promise<string[]> {
  const { failover } = settings;
  const standIns = failover === null ? [] : members.map((each) => withProvider(each, failover));
  const keepers = [...standIns, ...members].map(({ host, provider, spec }) => ({
    provider,
    spec: { ...spec, reserve: asked ?? spec.reserve },
    env: host === ctx.home.host ? env : null,
  }));
  return checkReserve(ctx, keepers, asked !== undefined);
}

/** Gives the team and each of its members a new reserve, and says so. Null if none was asked for. */
export async function changeReserve(
  ctx: Context,
  tx: Db,
  name: string,
  reserve: number | undefined,
): Promise<string | null> {
  if (reserve === undefined) return null;
  const team = await getTeam(tx, name);
  await changeSettings(tx, name, { member: { ...team.settings.member, reserve } });
  for (const member of await listAgents(tx, { team: name })) {
    const spec = { ...member.spec, reserve };
    // A program with no windows would gain nothing by a restart.
    if (spec.restartable && ctx.providers.get(member.provider)?.login) await storeSpec(tx, member, spec);
    else await updateAgent(tx, member, { spec });
  }
  const has = reserve > 0 ? `a reserve of ${reserve}%` : 'no reserve';
  await record(tx, aboutTeam(team), { event: 'reserve', text: `${PERSON} gave it ${has}` });
  return `It keeps ${has}.`;
}
