import { checkReserve } from '../../agents/allowance/reserve-checks.ts';
import type { Context } from '../../agents/context.ts';
import type { Site } from '../../agents/lifecycle/site.ts';
import { isLive, resolveSpawn, type SpawnRequest } from '../../agents/lifecycle/spawn.ts';
import { findAgent } from '../../store/agents.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { DroverError } from '../../system/errors.ts';
import { notice } from '../output.ts';

/** Before anything is made: refuses a `--reserve` that would not be kept, and warns of any other that would not. */
export async function checkSpawnReserve(ctx: Context, request: SpawnRequest, site: Site): Promise<void> {
  const asked = request.changes.reserve;
  if (site.kind === 'in-place') {
    if (!asked) return;
    const why = `a reserve needs the watchdog, and this would run without it, because ${site.why}.`;
    throw new DroverError('usage', why, 'Give it a name, and --detach.');
  }
  const earlier = await findAgent(ctx.db, request.name);
  if (earlier && isElsewhere(ctx.db, earlier)) return;
  if (earlier && isLive(earlier)) return refuseIgnoredReserve(earlier, asked);
  if (!(asked ?? earlier?.spec.reserve ?? ctx.config.spawn.reserve)) return;
  const keeper = { ...(await resolveSpawn(ctx, request, earlier)), env: request.env };
  for (const warning of await checkReserve(ctx, [keeper], asked !== undefined)) notice(`drover: ${warning}`);
}

/** Whoever gave a reserve must not leave believing that it holds. */
export function refuseIgnoredReserve({ name, team, spec }: Agent, asked: number | undefined): void {
  if (asked === undefined || asked === (spec.reserve ?? 0)) return;
  const how =
    team === null ? `drover stop ${name}, and spawn it again` : `drover swarm resume ${team} --reserve ${asked}%`;
  throw new DroverError(
    'refused',
    `${name} is running already, so its reserve was left as it is.`,
    `Change it: ${how}`,
  );
}
