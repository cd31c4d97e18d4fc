import type { Context } from '../../src/agents/context.ts';
import { updateHost } from '../../src/store/hosts.ts';
import { advanceTeam } from '../../src/watchdog/team/act.ts';
import { TaskClock } from '../../src/watchdog/team/task-clock.ts';
import { readWorld } from '../../src/watchdog/world.ts';

/** At all other times a stored team's watchdog counts as stopped, so that no command starts a real one. */
export async function whileWatched<T>(ctx: Context, work: () => Promise<T>): Promise<T> {
  await updateHost(ctx.db, ctx.home.host, { mode: 'on' });
  return work().finally(() => updateHost(ctx.db, ctx.home.host, { mode: 'stopped' }));
}

/** Takes, in this process, the steps that the watchdog would take for the team "t" now. */
export function takeRound(ctx: Context) {
  return whileWatched(ctx, async () => {
    const started = [];
    const jobs = { names: [], start: (_, work) => started.push(work()) };
    await advanceTeam({ ctx, jobs, clock: new TaskClock(), world: await readWorld(ctx.db, ctx.home.host) }, 't');
    await Promise.all(started);
  });
}
