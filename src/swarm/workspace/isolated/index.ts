import { existsSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { LAUNCH_MARK } from '../../../system/environment.ts';
import { DroverError } from '../../../system/errors.ts';
import { resolveCommit, tryGit, uncommittedFiles } from '../../../system/git.ts';
import { endProcesses, findOwned } from '../../../system/processes.ts';
import { oneLine } from '../../../system/text.ts';
import { setUpWorker } from '../commands/set-up.ts';
import type { Worker, Workspace } from '../contract.ts';
import { workDir, worktreePath } from '../layout.ts';
import { enter, rootOf } from '../place.ts';
import { publishBranch } from './branches.ts';
import { bringIn } from './bring-in.ts';
import { makeClone } from './clone.ts';
import { findUnsettled, readState } from './git-state.ts';
import { listUncommitted, publishAll, renameBranches, takeInventory } from './inventory.ts';
import { discardFolder, findUnmerged } from './removal.ts';
import { reset } from './reset.ts';
import { save } from './save.ts';
import { snapshotWork } from './snapshot.ts';
import { fetchSubmodules } from './submodules.ts';
import { takeOut } from './take-out.ts';

/** Each worker has a clone and a branch of its own. A linked worktree is read and written in the same way. */
export const isolated: Workspace = {
  isolated: true,
  rule: (_team, worker) =>
    `You have your own git clone, on the branch ${worker}. Work only there, and stay on that branch.`,
  wording: ({ settings: { setupCommand } }) => ({
    place: 'a clone each, from',
    making: `Making the clones${setupCommand ? `, and running in each: ${setupCommand}` : '.'}`,
    uncommitted: 'Workers start from the last commit, without those changes.',
    merged: 'This report merged nothing.',
  }),
  locate: (home, { name, repo }, worker) => ({ kind: 'clone', root: worktreePath(home, name, worker), repo }),
  findObstacle,
  prepare: (ctx, team) => fetchSubmodules(ctx, team),
  make,
  discard,
  discardUnused,
  head: async (ctx, team, worker) =>
    (await publishBranch(team, await enter(ctx, team, rootOf(worker)), worker.name)).head,
  canGoOn,
  bringIn,
  takeOut,
  workSoFar: async (ctx, team, worker) =>
    snapshotWork(team, await enter(ctx, team, rootOf(worker)), worker.name, 'Work so far'),
  save,
  reset,
  share: async () => {},
  gather: async () => {},
  publish: publishAll,
  rename: renameBranches,
  list: takeInventory,
  uncommitted: listUncommitted,
};

async function findObstacle(team: Team, worker: Worker): Promise<string | null> {
  if (await resolveCommit(team.repo, `refs/heads/${worker.name}`)) return `the branch ${worker.name}`;
  return existsSync(rootOf(worker)) ? `the folder ${rootOf(worker)}` : null;
}

/** There is no falling back to the owner's checkout. */
async function make(
  ctx: Context,
  team: Team,
  worker: Worker & { slot: number },
  commit = team.baseCommit,
): Promise<void> {
  const root = rootOf(worker);
  await publishBranch(team, await makeClone(ctx, team, root, commit, worker.name), worker.name);
  const env = { [LAUNCH_MARK]: setupMark(ctx, team, worker.name), DROVER_SLOT: String(worker.slot) };
  await setUpWorker(ctx, team, worker.name, { root, cwd: workDir(team, root), user: 'agents', env });
}

async function discard(ctx: Context, team: Team, worker: string): Promise<void> {
  // A set-up command outlives a drover that was killed.
  await endProcesses(() => findOwned(null, setupMark(ctx, team, worker)), ctx.config.timings.stop);
  // Only while it is still where drover made it.
  await tryGit(team.repo, ['update-ref', '-d', `refs/heads/${worker}`, team.baseCommit]);
  await discardFolder(ctx, team, worktreePath(ctx.home, team.name, worker));
}

async function discardUnused(ctx: Context, team: Team, worker: Worker): Promise<void> {
  const root = rootOf(worker);
  if (!existsSync(root)) return;
  const files = await uncommittedFiles(await enter(ctx, team, root)).catch(() => []);
  if (files.length > 0) {
    throw new DroverError(
      'refused',
      `an earlier join left the worktree ${root}, with uncommitted changes to: ${oneLine(files.join(', '), 200)}.`,
      'Remove those changes, or choose another name with --as.',
    );
  }
  if ((await findUnmerged(ctx, team, root, [team.baseCommit])) === null) await discard(ctx, team, worker.name);
}

async function canGoOn(ctx: Context, team: Team, worker: Worker): Promise<boolean> {
  const place = await enter(ctx, team, rootOf(worker));
  return (await findUnsettled(team, place, await readState(place), worker.name)) === null;
}

function setupMark({ home }: Context, team: Team, worker: string): string {
  return `${home.id}:${team.name}/setup/${worker}:`;
}
