import type { Context } from '../../agents/context.ts';
import { listAgents } from '../../store/agents.ts';
import { keptTasks } from '../../store/kept.ts';
import { pendingInTeam } from '../../store/messages.ts';
import type { Agent, Attempt, Db, Message, Task, Team } from '../../store/schema.ts';
import { openAttempts } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atOneInstant } from '../../store/transaction.ts';
import { isWorker } from '../workspace/layout.ts';

export interface TeamSnapshot {
  team: Team;
  tasks: readonly Task[];
  members: readonly Agent[];
  /** The open ones. */
  attempts: readonly Attempt[];
  /** Mail that is waiting for a member. */
  mail: readonly Message[];
}

/** The whole team as it was at one instant. */
export function readTeam(db: Db, name: string): Promise<TeamSnapshot> {
  return atOneInstant(db, async (tx) => ({
    team: await getTeam(tx, name),
    tasks: await keptTasks(tx, name),
    members: await listAgents(tx, { team: name }),
    attempts: await openAttempts(tx, { team: name }),
    mail: await pendingInTeam(tx, name),
  }));
}

/** How long a problem of this team must last before drover takes the next step. */
export function tickOf(ctx: Context, team: Team): number {
  return team.settings.member.tick ?? ctx.config.timings.tick;
}

export function isPastDeadline({ settings }: Team, now: number): boolean {
  return settings.until !== null && now >= settings.until;
}

/** Its workers are all stopped or removed, as after a merge. */
export function isUnstaffed(members: readonly Agent[]): boolean {
  return !members.some((member) => isWorker(member) && member.wanted === 'running');
}
