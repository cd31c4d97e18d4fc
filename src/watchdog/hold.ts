import { asCaller } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { getHost, updateHost } from '../store/hosts.ts';
import { aboutTeam, type NewEntry, record } from '../store/journal.ts';
import { PERSON } from '../store/messages.ts';
import { changeSettings, getTeam, listTeams, reopenTeam, updateTeam } from '../store/teams.ts';
import { renewReviews } from '../swarm/team/review/verdict.ts';

/**
 * Sets or lifts the brake on one team, or on this machine. Lifting it also renews the budgets of a team's steps and reviews.
 * Returns whether what was named is held afterwards.
 */
export async function setHold(ctx: Context, teamName: string | undefined, held: boolean): Promise<boolean> {
  const entry: NewEntry = {
    event: held ? 'hold' : 'release',
    text: `${held ? 'held' : 'released'} by ${ctx.caller?.name ?? PERSON}`,
  };
  const stillHeld = await asCaller(ctx, async (tx) => {
    const host = await getHost(tx, ctx.home.host);
    if (teamName === undefined && host.held !== held) {
      await updateHost(tx, host.name, { held });
      await record(tx, { host: host.name }, entry);
    }
    const teams = teamName !== undefined ? [await getTeam(tx, teamName)] : held ? [] : await listTeams(tx);
    for (const team of teams.filter((each) => each.held !== held)) {
      await updateTeam(tx, team.name, { held });
      await record(tx, aboutTeam(team), entry);
    }
    for (const { name, status, settings } of held ? [] : teams) {
      await renewReviews(tx, name);
      if (Object.keys(settings.failedSteps ?? {}).length === 0) continue;
      await changeSettings(tx, name, { failedSteps: {} });
      if (status === 'running') await reopenTeam(tx, name);
    }
    return held || (teamName !== undefined && host.held);
  });
  await wakeWatchdog(ctx);
  return stillHeld;
}
