import type { Context } from '../../../agents/context.ts';
import { markRemoved } from '../../../agents/state.ts';
import { listAgents } from '../../../store/agents.ts';
import { dropLease, findLease } from '../../../store/leases.ts';
import { openAttempts } from '../../../store/tasks.ts';
import { listTeams, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError } from '../../../system/errors.ts';
import { abandonAttempt } from './abandon.ts';
import { moveTeam } from './team-lease.ts';

/** Forgets a host that is gone for good, with its agents and the teams that only it had. Returns the agents' names. */
export function forgetHost(ctx: Context, host: string): Promise<string[]> {
  return atomically(ctx.db, async (tx) => {
    const lease = await findLease(tx, host);
    if (!lease) throw new DroverError('usage', `there is no host named "${host}".`, 'List them: drover hosts');
    if (lease.live || host === ctx.home.host)
      throw new DroverError('refused', `host ${host} is up.`, 'Stop its agents, and run there: drover watchdog stop');

    const agents = await listAgents(tx, { host });
    for (const agent of agents) {
      for (const attempt of await openAttempts(tx, { agent: agent.name })) await abandonAttempt(ctx, tx, attempt, host);
      await markRemoved(tx, agent, `removed with host ${host}`);
    }
    for (const team of (await listTeams(tx)).filter((each) => each.host === host)) {
      const heir = Object.keys(team.settings.spread?.clones ?? {}).find((name) => name !== host);
      if (heir) await moveTeam(ctx, tx, team, heir, `host ${host} was forgotten`);
      else await updateTeam(tx, team.name, { status: 'archived' });
    }
    await dropLease(tx, host);
    return agents.map(({ name }) => name);
  });
}
