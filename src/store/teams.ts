import { DroverError } from '../system/errors.ts';
import { checkName } from '../system/names.ts';
import type { Db, Team } from './schema.ts';
import { homeOf } from './sharing.ts';

export async function findTeam(db: Db, name: string): Promise<Team | null> {
  const team = await db.selectFrom('teams').selectAll().where('name', '=', name).executeTakeFirst();
  return team ? asSeenHere(db, team) : null;
}

export async function getTeam(db: Db, name: string): Promise<Team> {
  const team = await findTeam(db, checkName(name, 'team'));
  if (!team) throw new DroverError('usage', `there is no team named "${name}".`, 'List them: drover swarm status');
  return team;
}

/** Oldest first, without the archived ones. */
export async function listTeams(db: Db): Promise<Team[]> {
  const query = db.selectFrom('teams').selectAll().where('status', '!=', 'archived').orderBy('createdAt');
  return (await query.execute()).map((team) => asSeenHere(db, team));
}

export async function updateTeam(db: Db, name: string, changes: Partial<Team>): Promise<void> {
  await db.updateTable('teams').set(changes).where('name', '=', name).execute();
}

/** Whether drover hands out the team's tasks and accepts its work. If not, the team's own leader does, unseen. */
export function assignsTasks(team: Pick<Team, 'settings'>): boolean {
  return inheritedBy(team) === undefined;
}

/** The folder and the workers' branches of a team that another tool made. That tool's scripts still write there. */
export function inheritedBy({ settings }: Pick<Team, 'settings'>): { dir: string; branches: string[] } | undefined {
  return settings.takenOver;
}

/** Whether the team's leader has yet to break its goal into tasks. */
export function awaitsPlan(team: Team): boolean {
  return !team.sealed && assignsTasks(team);
}

/** A team on several hosts has a clone on each, and on each its `repo` is that clone. */
function asSeenHere(db: Db, team: Team): Team {
  return { ...team, repo: team.settings.spread?.clones[homeOf(db).host] ?? team.repo };
}
