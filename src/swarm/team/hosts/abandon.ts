import type { Context } from '../../../agents/context.ts';
import { markRemoved } from '../../../agents/state.ts';
import { listAgents } from '../../../store/agents.ts';
import { dropLease, findLease } from '../../../store/hosts.ts';
import type { Agent, Attempt, Db, Team } from '../../../store/schema.ts';
import { listAttempts, markReleased, openAttempts } from '../../../store/tasks.ts';
import { getTeam, listTeams, updateTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError } from '../../../system/errors.ts';
import { apply } from '../../tasks/apply.ts';
import { recordSaved } from '../../tasks/release.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { moveTeam } from './team-lease.ts';

/** Takes the team's tasks from the workers on a silent host. Nothing there is ended. */
export async function reassignTasks(ctx: Context, team: Team, host: string): Promise<void> {
  const stranded = async (db: Db): Promise<Attempt[]> => {
    const workers = (await listAgents(db, { team: team.name, host })).map(({ name }) => name);
    // A task that was handed in is on the remote, and needs its worker no more.
    const open = await openAttempts(db, { team: team.name });
    return open.filter(({ agent, phase }) => workers.includes(agent) && phase !== 'verifying');
  };
  if ((await stranded(ctx.db)).length === 0) return;
  await atomically(ctx.db, async (tx) => {
    const { held, host: runner } = await getTeam(tx, team.name);
    if (held || runner !== ctx.home.host || (await findLease(tx, host))?.live) return;
    for (const attempt of await stranded(tx)) await abandonAttempt(ctx, tx, attempt, host);
  });
}

/** Fences the attempt and frees its task at once. Its work can only be saved by its own host, if that comes back. */
async function abandonAttempt(ctx: Context, tx: Db, attempt: Attempt, host: string): Promise<void> {
  if (attempt.phase === 'verifying') return;
  const told = attempt.startCommit !== null;
  await apply(ctx, tx, attempt, { kind: 'released', reason: `host ${host} fell silent`, tellWorker: told });
  await apply(ctx, tx, { ...attempt, phase: 'releasing' }, { kind: 'abandoned' });
}

/** Puts what the worker made on a branch. Run it when nothing else is preparing the worker's worktree. */
export async function keepAbandoned(ctx: Context, team: Team, attempt: Attempt, worker: Agent): Promise<void> {
  // A later attempt that has begun has saved it, or gone on with it.
  const overtaken = (await listAttempts(ctx.db, team.name)).some(
    ({ agent, id, startCommit }) => agent === worker.name && id > attempt.id && startCommit !== null,
  );
  const saved = overtaken ? null : await workspaceOf(team).save(ctx, team, worker, attempt);
  await atomically(ctx.db, async (tx) => {
    await markReleased(tx, attempt);
    if (saved)
      await recordSaved(tx, team, attempt, saved, `its work on task ${attempt.task}, which was taken from it,`);
  });
}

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
