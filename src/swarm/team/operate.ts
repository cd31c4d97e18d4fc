import type { Context } from '../../agents/context.ts';
import { operating } from '../../store/operator.ts';
import type { Team } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { bringTeamHere } from './hosts/team-lease.ts';

/** Runs a person's command that needs the team's repository, as the only process that operates on the team. */
export async function operateOnTeam<T>(ctx: Context, name: string, work: () => Promise<T>): Promise<T> {
  await bringTeamHere(ctx, name);
  return operating(ctx.db, 'teams', name, work);
}

export function refuseUnlessRunning({ name, status }: Team): void {
  const hints = status === 'shutdown' ? [`Bring it back: drover swarm resume ${name}`] : [];
  if (status !== 'running') throw new DroverError('refused', `team ${name} is not running; it is ${status}.`, ...hints);
}
