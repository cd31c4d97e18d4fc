import { DroverError } from '../system/errors.ts';
import { checkName } from '../system/names.ts';
import type { Db, Team } from './schema.ts';

export async function findTeam(db: Db, name: string): Promise<Team | null> {
  return (await db.selectFrom('teams').selectAll().where('name', '=', name).executeTakeFirst()) ?? null;
}

export async function getTeam(db: Db, name: string): Promise<Team> {
  const team = await findTeam(db, checkName(name, 'team'));
  if (!team) throw new DroverError('usage', `there is no team named "${name}".`, 'List them: drover swarm status');
  return team;
}

/** Oldest first, without the archived ones. */
export function listTeams(db: Db): Promise<Team[]> {
  return db.selectFrom('teams').selectAll().where('status', '!=', 'archived').orderBy('createdAt').execute();
}

export async function updateTeam(db: Db, name: string, changes: Partial<Team>): Promise<void> {
  await db.updateTable('teams').set(changes).where('name', '=', name).execute();
}
