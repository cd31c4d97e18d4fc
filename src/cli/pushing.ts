import type { Context } from '../agents/context.ts';
import { getTeam, listTeams } from '../store/teams.ts';
import { describePushing } from '../swarm/tasks/following.ts';
import { notice } from './output.ts';

/** For a command after which the watchdog may push. With no `name` it speaks of every team that has yet to end. */
export async function warnOfPush(ctx: Context, name?: string): Promise<void> {
  // A worker that read this might push by itself.
  if (ctx.caller) return;
  for (const team of name === undefined ? await listTeams(ctx.db) : [await getTeam(ctx.db, name)]) {
    const isOver = team.status !== 'running' || (team.verdict?.ok && !team.settings.followPr);
    const text = !isOver && describePushing(team);
    if (text) notice(`drover: ${text}`);
  }
}
