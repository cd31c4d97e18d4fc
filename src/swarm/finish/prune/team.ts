import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import type { Team } from '../../../store/schema.ts';
import { isElsewhere } from '../../../store/sharing.ts';
import { listTasks } from '../../../store/tasks.ts';
import { changeSettings } from '../../../store/teams.ts';
import { entriesOf } from '../../../system/files.ts';
import { git, gitDirs } from '../../../system/git.ts';
import { layerOf } from '../../../system/own-code/paths.ts';
import { shellLine, shellQuote } from '../../../system/shell.ts';
import { present } from '../../../system/text.ts';
import type { Branch, Inventory } from '../../workspace/contract.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { claimsOfOthers } from '../../workspace/isolated/branches.ts';
import { removeClone } from '../../workspace/isolated/clone.ts';
import { listFolders, takeInventory, type WorkerFolder } from '../../workspace/isolated/inventory.ts';
import { deleteFolder, findUnmerged, NOT_MERGED } from '../../workspace/isolated/removal.ts';
import { folderOf } from '../../workspace/layout.ts';
import { judgeBranches } from '../delete-merged.ts';
import { findDrafts } from '../drafts.ts';
import { findUser, leavingNoTrace, pruneIgnoredCopies, pruneLeftovers } from './files.ts';
import { findStanding, localBase, type Standing } from './merged.ts';
import { deleteCommand, deleteRefs, keepRefs, listRefs, pruneRefs } from './refs.ts';
import { pruneRemoteRefs, pruneResultBranch, type Remotes, readProposed, remoteBase } from './remote.ts';
import { AGAIN, describeFailure, removeCommand, type Tally } from './tally.ts';

/**
 * Removes what this host has of an archived team, and on the team's own host what is on the remote. The refs go last,
 * since every other step is judged by them, so any run finishes a killed one. True if the team has no clone left.
 */
export async function pruneTeam(
  ctx: Context,
  team: Team,
  { others, remotes, tally }: { others: readonly Team[]; remotes: Remotes | null; tally: Tally },
): Promise<boolean> {
  await pruneLeftovers(ctx, team, tally);
  await pruneIgnoredCopies(ctx, team, tally);
  if ((await gitDirs(team.repo)).length === 0) return keepWithoutRepository(ctx, team, tally);

  const isOwnHost = !isElsewhere(ctx.db, team);
  const [tasks, refs] = [await listTasks(ctx.db, team.name), await listRefs(team)];
  const inventory = workspaceOf(team).isolated ? await takeInventory(ctx, team) : NOTHING;
  const folders = workspaceOf(team).isolated ? await listFolders(ctx, team) : [];
  const claims = await claimsOfOthers(ctx.home, team);
  const proposed = remotes && isOwnHost && claims.length === 0 ? await readProposed(remotes, team) : null;
  let unchecked = '';
  const far = await (remotes ? remoteBase(remotes, team) : Promise.resolve([])).catch((error: unknown): Branch[] => {
    unchecked = `, as far as is known without its remote: ${describeFailure(error)}`;
    return [];
  });
  const bases = [...(await localBase(team)), ...far];
  const { pullRequest, spread } = team.settings;
  const heads = remotes ? (proposed?.heads ?? []) : present([pullRequest?.commit, pullRequest?.head]);
  const standing = await findStanding(team, { tasks, isOwnHost, ...inventory }, bases, heads);
  const merge = standing.on || !isOwnHost ? undefined : `drover swarm merge-worktrees ${team.name}`;

  const left = await pruneFolders(ctx, team, folders, { standing, inventory, merge }, tally);
  if (claims.length > 0) {
    // The refs and branches are then both teams', and the home that is last to give up its claim removes them.
    const own = [...refs.keys()].filter((ref) => ref.startsWith(`borrowed/${ctx.home.id}/`));
    if (standing.on && left.length === 0) await deleteRefs(team, refs, own, tally);
    const why = 'a team of that name in another drover home has workspaces of this repository';
    tally.keep('refs', `the refs and branches of ${team.name}`, { why, command: deleteCommand(team, claims) });
    return false;
  }

  const original = ({ name, settings }: Team): string => settings.renamed?.from ?? name;
  const namesakes = others.filter((other) => other.settings.spread && original(other) === original(team));
  // Without the remote, the refs stay wherever a later `prune` needs them to find what was pushed.
  const branchCleared = remotes
    ? !proposed || (await pruneResultBranch(remotes, proposed, standing, far[0], tally))
    : pullRequest !== undefined || ![...refs.keys()].some((ref) => ref.startsWith('pushed-'));
  const refsCleared = remotes
    ? !isOwnHost || (await pruneRemoteRefs(remotes, { team, tasks, namesakes }, standing, tally))
    : !spread;
  if (!tally.unasked)
    await pruneBranches(
      team,
      { ...inventory, worktrees: left },
      { standing, others, merge, drafts: await findDrafts(ctx.db, team) },
      tally,
    );

  if (!standing.on) {
    const why = `the team's work is not merged${unchecked}`;
    keepRefs(team, refs, { why, merge, command: deleteCommand(team, ['']) }, tally);
  } else if (left.length > 0) keepRefs(team, refs, { why: 'a workspace that is kept borrows their commits' }, tally);
  else if (!branchCleared || !refsCleared) keepRefs(team, refs, { why: 'they go after what is on the remote' }, tally);
  else {
    const stores = isOwnHost && !tally.result.dryRun;
    const pruned = team.settings.pruned ?? standing.on;
    if (stores) await changeSettings(ctx.db, team.name, { pruned });
    await pruneRefs(team, refs, standing, tally);
    if (stores && !tally.unasked && !tally.result.kept.some((kept) => kept.team === team.name))
      await changeSettings(ctx.db, team.name, { pruned: { ...pruned, whole: true } });
    return true;
  }
  return false;
}

const NOTHING: Inventory = { workers: [], saved: [], worktrees: [] };

/** Returns those that stay. */
async function pruneFolders(
  ctx: Context,
  team: Team,
  folders: readonly WorkerFolder[],
  { standing, inventory, merge }: { standing: Standing; inventory: Inventory; merge: string | undefined },
  tally: Tally,
): Promise<WorkerFolder[]> {
  const merged = [...(await standing.landed.commits())];
  for (const { commit } of inventory.workers) if (await standing.landed.has(commit)) merged.push(commit);
  const left: WorkerFolder[] = [];
  for (const folder of folders) {
    const { path, linked } = folder;
    const bytes = tally.sizeOf(path, layerOf(path));
    const since = Date.now();
    const why = await leavingNoTrace(ctx, team, path, () => findUnmerged(ctx, team, path, merged));
    const command = linked
      ? shellLine(['git', '-C', team.repo, 'worktree', 'remove', '--force', '--force', path])
      : removeCommand(path);
    const reason = why
      ? { why, command, merge: why.includes(NOT_MERGED) ? merge : undefined }
      : await findUser(ctx, path);
    const remove = async (): Promise<void> => {
      // The team's refs may hold more than its clones, so they do not go with the last.
      const changed = await deleteFolder(ctx, team, path, since, removeClone);
      if (changed) throw new Error(changed);
    };
    if (reason) tally.keep('workspace', path, reason, bytes);
    else if (await tally.remove('workspace', path, remove, bytes)) continue;
    left.push(folder);
  }
  return left;
}

async function pruneBranches(
  team: Team,
  inventory: Inventory,
  {
    standing,
    others,
    merge,
    drafts,
  }: { standing: Standing; others: readonly Team[]; merge: string | undefined; drafts: Map<string, string> },
  tally: Tally,
): Promise<void> {
  const inRepo = (...args: string[]): string => shellLine(['git', '-C', team.repo, ...args]);
  const leaving = tally.result.removed.map(({ what }) => what);
  const judged = await judgeBranches(team, inventory, (commit) => standing.landed.has(commit), leaving);
  for (const { branch, commit, why } of judged) {
    const needs = ({ repo, baseBranch, status }: Team): boolean =>
      repo === team.repo && baseBranch === branch && status !== 'archived';
    const user = others.find(needs)?.name;
    const byHand = inRepo('branch', '-D', branch);
    const draft = drafts.get(branch);
    if (user)
      tally.keep('branch', branch, { why: `it is the base of team ${user}`, command: `drover swarm archive ${user}` });
    else if (why === NOT_MERGED && draft) tally.keep('branch', branch, { why: draft, command: byHand });
    else if (why === NOT_MERGED)
      tally.keep('branch', branch, { why, command: byHand, merge: merge ?? inRepo('merge', branch) });
    else if (why && inventory.worktrees.some((each) => each.branch === branch))
      tally.keep('branch', branch, { why: 'it goes with its workspace', command: AGAIN });
    else if (why)
      tally.keep('branch', branch, { why, command: `${inRepo('switch', team.baseBranch ?? '-')} && ${AGAIN}` });
    else
      await tally.remove('branch', branch, () => git(team.repo, ['update-ref', '-d', `refs/heads/${branch}`, commit]));
  }
}

/** Nothing shows a clone to be merged then, and its files may be all that is left of the project. */
function keepWithoutRepository({ home }: Context, team: Team, tally: Tally): false {
  const worktrees = join(folderOf(home, team), 'worktrees');
  const why = `the repository is no longer at ${team.repo}. If it has moved: ln -s NEW_PLACE ${shellQuote(team.repo)}`;
  const clones = entriesOf(worktrees).map(({ name }) => join(worktrees, name));
  for (const path of clones) tally.keep('workspace', path, { why, command: removeCommand(path) }, tally.sizeOf(path));
  // Once its folder is gone too, the team is not named again.
  if (clones.length === 0 && !team.settings.pruned && existsSync(folderOf(home, team)))
    tally.keep('team', `the refs and report of ${team.name}`, { why, command: removeCommand(folderOf(home, team)) });
  return false;
}
