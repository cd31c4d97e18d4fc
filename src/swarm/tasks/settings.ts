import type { Db, Team, TeamSettings } from '../../store/schema.ts';
import { getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';

/** Changes some of a team's settings, keeping what another process has done to the rest, and returns the team. */
export function changeSettings(db: Db, name: string, changes: Partial<TeamSettings>): Promise<Team> {
  return atomically(db, async (tx) => {
    const team = await getTeam(tx, name);
    const settings = { ...team.settings, ...changes };
    await updateTeam(tx, name, { settings });
    return { ...team, settings };
  });
}

/** The command that was given, or else the detected one. An empty one, or `:`, is none. */
export function commandOr(given: string | undefined, detect: () => string | null): string | null {
  if (given === undefined) return detect();
  return ['', ':'].includes(given.trim()) ? null : given;
}
