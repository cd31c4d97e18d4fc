import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Environment } from '../../../providers/provider.ts';
import { listAgents } from '../../../store/agents.ts';
import { operating } from '../../../store/operator.ts';
import type { Team } from '../../../store/schema.ts';
import { isElsewhere } from '../../../store/sharing.ts';
import { findTeam, listTeams } from '../../../store/teams.ts';
import { type Home, teamDir } from '../../../system/home.ts';
import { asTeam, listSolos } from '../../solo/solo.ts';
import { pruneShared } from './files.ts';
import { Remotes } from './remote.ts';
import { pruneSolo } from './solo.ts';
import { type Pruned, Tally } from './tally.ts';
import { pruneTeam } from './team.ts';

/** Removes what archived teams and removed agents have left on this host and on their remotes, but no work that is not merged. */
export async function prune(ctx: Context, { dryRun, env }: { dryRun: boolean; env: Environment }): Promise<Pruned> {
  const result: Pruned = { dryRun, freedBytes: 0, removed: [], kept: [] };
  const remotes = new Remotes(env);
  const teams = await listTeams(ctx.db, { archived: true });
  const archived = teams.filter(
    (team) => team.status === 'archived' && (!isElsewhere(ctx.db, team) || team.settings.spread?.clones[ctx.home.host]),
  );
  const cleared: string[] = [];
  for (const team of archived)
    if (await pruneArchived(ctx, team, { teams, remotes, tally: new Tally(result, team.name) }))
      cleared.push(team.name);
  const solos = listSolos(ctx.home);
  for (const solo of solos)
    if (await pruneSolo(ctx, solo, new Tally(result))) cleared.push(asTeam(ctx.home, solo).name);
  for (const repo of new Set([...archived, ...solos].map((each) => each.repo)))
    await pruneShared(ctx, repo, cleared, new Tally(result));
  return result;
}

/** `teams` are all in the store. With no `remotes`, none is asked. True if the team has no clone left. */
export async function pruneArchived(
  ctx: Context,
  { name, host }: Team,
  { teams, remotes, tally }: { teams: readonly Team[]; remotes: Remotes | null; tally: Tally },
): Promise<boolean> {
  const work = async (): Promise<boolean> => {
    // A new team may have taken the name meanwhile.
    const team = await findTeam(ctx.db, name);
    if (team?.status !== 'archived' || !(await isReady(ctx, team, tally))) return false;
    const here = isElsewhere(ctx.db, team) ? withFolderHere(ctx.home, team) : team;
    return pruneTeam(ctx, here, { others: teams.filter((other) => other.name !== name), remotes, tally });
  };
  try {
    return await (isElsewhere(ctx.db, { host }) ? work() : operating(ctx.db, 'teams', name, work));
  } catch (error) {
    tally.fail('team', `the rest of ${name}`, error);
    return false;
  }
}

/** False for a team that has nothing left, or whose archiving or renaming is not finished on this host. */
async function isReady({ db, home }: Context, team: Team, tally: Tally): Promise<boolean> {
  const { name, settings } = team;
  const isOwnHost = !isElsewhere(db, team);
  if (isOwnHost && settings.pruned?.whole) return false;
  if (settings.renamed?.unmoved.includes(home.host)) {
    const why = `on this host it still has the name ${settings.renamed.from}, until a new team of that name works here`;
    tally.keep('team', name, { why, command: `drover swarm create --name ${settings.renamed.from} …` });
    return false;
  }
  if (isOwnHost && (existsSync(teamDir(home, name)) || (await listAgents(db, { team: name })).length > 0)) {
    tally.keep('team', name, { why: 'it is only partly archived', command: `drover swarm archive ${name}` });
    return false;
  }
  return true;
}

/** `archive` moves the folder on the team's own host only. On another, it moves when the team is renamed. */
function withFolderHere(home: Home, team: Team): Team {
  const folder = teamDir(home, team.name);
  const archive = team.settings.renamed ? join(dirname(folder), '.archive', team.name) : folder;
  return { ...team, settings: { ...team.settings, archive } };
}
