import type { Context } from '../../agents/context.ts';
import { listAgents } from '../../store/agents.ts';
import { pendingMessages } from '../../store/messages.ts';
import type { Db, Team } from '../../store/schema.ts';
import { listTasks, openAttempts } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atOneInstant } from '../../store/transaction.ts';
import type { TeamSnapshot } from '../team/standing.ts';

/** The whole team as it was at one instant. */
export function readTeam(db: Db, name: string): Promise<TeamSnapshot> {
  return atOneInstant(db, async (tx) => ({
    team: await getTeam(tx, name),
    tasks: await listTasks(tx, name),
    members: await listAgents(tx, { team: name }),
    attempts: await openAttempts(tx, { team: name }),
    mail: await pendingMessages(tx),
  }));
}

export function tickOf(ctx: Context, team: Team): number {
  return team.settings.member.tick ?? ctx.config.timings.tick;
}
