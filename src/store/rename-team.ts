import { sql } from 'kysely';
import type { Db, Team, TeamSettings } from './schema.ts';
import { updateTeam } from './teams.ts';

/** The columns that name a team's member or a branch, both of which start with the team's name. */
const NAMING = {
  tasks: ['assignee', 'saved'],
  attempts: ['agent'],
  messages: ['recipient', 'sender'],
  journal: ['agent'],
  usage: ['agent'],
  tallies: ['agent'],
};

/** Renames an archived team in every table. Run it in a transaction. */
export async function renameTeam(
  tx: Db,
  team: Team,
  to: string,
  renamed: NonNullable<TeamSettings['renamed']>,
): Promise<void> {
  const from = team.name;
  const rename = (name: string): string => to + name.slice(from.length);
  for (const [table, columns] of Object.entries(NAMING)) {
    for (const column of columns.map((each) => sql.ref(each))) {
      const dash = sql.lit(from.length + 1);
      await sql`update ${sql.table(table)} set ${column} = ${to} || substr(${column}, ${dash})
        where team = ${from} and substr(${column}, 1, ${dash}) = ${`${from}-`}`.execute(tx);
    }
    await sql`update ${sql.table(table)} set team = ${to} where team = ${from}`.execute(tx);
  }
  // A removed agent's row stays, since the next agent of that name goes on from its generation.
  for (const agent of await tx.selectFrom('agents').selectAll().where('team', '=', from).execute())
    await tx
      .insertInto('agents')
      .values({ ...agent, name: rename(agent.name), team: to })
      .execute();
  await tx.updateTable('agents').set({ team: null }).where('team', '=', from).execute();

  const settings = { ...team.settings, renamed };
  if (settings.takenOver)
    settings.takenOver = { ...settings.takenOver, branches: settings.takenOver.branches.map(rename) };
  await updateTeam(tx, from, { name: to, operator: null, settings });
}
