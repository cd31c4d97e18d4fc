import pLimit, { type LimitFunction } from 'p-limit';
import type { Context } from '../../agents/context.ts';
import type { EpicSource, Team } from '../../store/schema.ts';
import { teamEnvironment } from '../environment.ts';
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

/** A worker may also sign with the end of its name, as ainb's workers do. */
export function isOurs(team: Pick<Team, 'name'>, assignee: string): boolean {
  return new RegExp(`^(${team.name}-)?(leader|agent-\\d+)$`).test(assignee);
}
