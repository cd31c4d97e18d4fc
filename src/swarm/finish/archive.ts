import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Context } from '../../agents/context.ts';
import { removeAgent } from '../../agents/lifecycle/lifecycle.ts';
import { isWatchdogRunning } from '../../agents/wake.ts';
import { listAgents } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Team } from '../../store/schema.ts';
import { openAttempts } from '../../store/tasks.ts';
import { changeSettings, getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { removeFolder } from '../../system/files.ts';
import { tryGit } from '../../system/git.ts';
import { teamDir } from '../../system/home.ts';
import { clearScratch } from '../gates/runs/scratch.ts';
import { writeFolder } from '../team/folder.ts';
import { operateOnTeam } from '../team/operate.ts';
import { shutdownSwarm } from '../team/shutdown.ts';
import { listCheckouts } from '../workspace/isolated/inventory.ts';
import { archiveStamp, privatePath, realFolder } from '../workspace/layout.ts';

/**
 * Shuts the team down, forgets its members, and moves its folder, worktrees and all, into `.archive` beside it.
 * Returns the new place. Running it again finishes a move that was cut short.
 */
export async function archiveSwarm(ctx: Context, name: string): Promise<string> {
  if ((await getTeam(ctx.db, name)).status !== 'archived') await shutdownSwarm(ctx, name, { toArchive: true });
  return operateOnTeam(ctx, name, async () => {
    const team = await getTeam(ctx.db, name);
    const link = teamDir(ctx.home, name);
    const from = realFolder(ctx.home, team);
    const to = team.settings.archive ?? freePlace(dirname(from), name, Date.now());
    if (team.status !== 'archived') await retire(ctx, team, to);
    for (const member of await listAgents(ctx.db, { team: name })) await removeAgent(ctx, member.name);

    if (existsSync(from) && !existsSync(to)) {
      mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
      renameSync(from, to);
    }
    if (from !== link) rmSync(link, { force: true });
    await repairLinked(team, join(basename(from), 'worktrees'), join(to, 'worktrees'));
    await removeFolder(privatePath(ctx.home, name));
    return to;
  });
}

/** An earlier team of the same name may have been archived in the same second. */
function freePlace(parent: string, name: string, at: number): string {
  const place = join(parent, '.archive', `${name}-${archiveStamp(at)}`);
  return existsSync(place) ? freePlace(parent, name, at + 1000) : place;
}

/** git finds a linked worktree by its path, while a clone can move freely. If the repository is gone there is nothing to mend. */
async function repairLinked({ repo }: Team, from: string, to: string): Promise<void> {
  for (const { path } of await listCheckouts(repo).catch(() => [])) {
    if (dirname(path).endsWith(`/${from}`)) await tryGit(repo, ['worktree', 'repair', join(to, basename(path))]);
  }
}

async function retire(ctx: Context, team: Team, archive: string): Promise<void> {
  const [verifying] = await openAttempts(ctx.db, { team: team.name });
  if (verifying) {
    throw new DroverError(
      'refused',
      `team ${team.name} is shut down, but task ${verifying.task} is still being verified in its folder.`,
      (await isWatchdogRunning(ctx))
        ? `Run this again after: drover swarm wait ${team.name}`
        : 'Let it finish, then run this again: drover watchdog start',
    );
  }
  for (const purpose of ['task', 'final'] as const) await clearScratch(ctx, team, purpose);
  await record(ctx.db, aboutTeam(team), { event: 'archived', text: `its folder is ${archive}` });
  await writeFolder(ctx, team.name);
  await atomically(ctx.db, async (tx) => {
    await changeSettings(tx, team.name, { archive, archivedAt: Date.now() });
    await updateTeam(tx, team.name, { status: 'archived' });
  });
}
