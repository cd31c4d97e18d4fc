import type { Context } from '../../agents/context.ts';
import { followSource, isUnreported } from '../../swarm/sources/index.ts';
import type { TeamSnapshot } from '../../swarm/tasks/snapshot.ts';
import type { Jobs } from '../jobs.ts';

/** The least rest between two readings, when there is something to write: short, or longer while bd is failing. */
const REST_MS = { usual: 250, failing: 5000 };

const endedAt = new Map<string, number>();

/** Keeps a team in step with its epic: now and then for what people change, and soon for what the team has done. */
export function followIfDue(ctx: Context, jobs: Jobs, { team, tasks }: TeamSnapshot): void {
  if (team.source.kind !== 'epic') return;
  const { beadsPoll } = ctx.config.timings;
  const rest = team.source.trouble ? REST_MS.failing : REST_MS.usual;
  const gap = tasks.some(isUnreported) ? Math.min(rest, beadsPoll) : beadsPoll;
  if (performance.now() - (endedAt.get(team.name) ?? Number.NEGATIVE_INFINITY) < gap) return;
  jobs.start(`team ${team.name} source`, () =>
    followSource(ctx, team).finally(() => endedAt.set(team.name, performance.now())),
  );
}
