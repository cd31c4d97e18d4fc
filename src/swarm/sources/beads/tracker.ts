import pLimit, { type LimitFunction } from 'p-limit';
import type { Context } from '../../../agents/context.ts';
import { listAgents } from '../../../store/agents.ts';
import type { Db, EpicSource, Team } from '../../../store/schema.ts';
import { teamEnvironment } from '../../workspace/environment.ts';
import { shortName } from '../../workspace/layout.ts';
import { Bd } from './bd.ts';

export type EpicTeam = Team & { source: EpicSource };

const queues = new Map<string, LimitFunction>();

/** Gives `work` the team's tracker to itself: bd is not safe against its own concurrent calls. */
export function withTracker<T>(ctx: Context, team: EpicTeam, work: (bd: Bd) => Promise<T>): Promise<T> {
  const { dir } = team.source;
  const queue = queues.get(dir) ?? pLimit(1);
  queues.set(dir, queue);
  const env = { ...teamEnvironment(ctx.home, team.name), BEADS_DIR: dir };
  return queue(() => work(new Bd({ cwd: team.repo, env, timeoutMs: ctx.config.timings.beadsTimeout })));
}

/** The names that the team's members sign with. Some workers sign with their short name. */
export async function ownNames(db: Db, { name: team }: Team): Promise<Set<string>> {
  return new Set((await listAgents(db, { team })).flatMap(({ name }) => [name, shortName(team, name)]));
}
