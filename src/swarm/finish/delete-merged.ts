import type { Context } from '../../agents/context.ts';
import { removeAgent, stopAgent } from '../../agents/lifecycle/lifecycle.ts';
import { isLive } from '../../agents/lifecycle/spawn.ts';
import { findAgent } from '../../store/agents.ts';
import type { Agent, Task, Team } from '../../store/schema.ts';
import { waitFor } from '../../system/clock.ts';
import { contains, git } from '../../system/git.ts';
import { isSettled } from '../tasks/graph.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import type { Branch, Checkout, Inventory } from '../workspace/contract.ts';
import { workspaceOf } from '../workspace/index.ts';
import { listCheckouts } from '../workspace/isolated/inventory.ts';
import { deleteFolder, emptyTrash, findUnmerged, NOT_MERGED } from '../workspace/isolated/removal.ts';
import { rootOf } from '../workspace/place.ts';
import { isOnBase } from '../workspace/signing.ts';
import type { Outcome } from './advance/advance.ts';
import { findDrafts } from './drafts.ts';

interface Cleared {
  /** The base's tip afterwards. */
  commit: string;
  deleted: { worktrees: string[]; branches: string[]; agents: string[] };
  kept: { what: string; why: string }[];
}

export interface Merged extends Cleared {
  team: string;
  base: string | null;
  /** How many commits it gained, not counting merges. */
  commits: number;
  squashed: boolean;
  /** What this run did about an earlier merge that was cut short; null if there was none. */
  recovered: Outcome | null;
  /** The tasks that are neither done nor skipped. */
  left: Pick<Task, 'id' | 'title' | 'status'>[];
  warnings: string[];
  /** Commands that are left to run. */
  next: string[];
}

/**
 * Deletes the worktrees and branches with nothing beyond `merged.commit` and the team's `work`, which that holds
 * itself, as signed copies or squashed. It notes what went and what stayed.
 */
export async function deleteMerged(ctx: Context, snapshot: TeamSnapshot, merged: Cleared, work: string): Promise<void> {
  const { team, tasks, members } = snapshot;
  const { deleted, kept } = merged;
  const atWork = team.status === 'running' && !(team.sealed && tasks.every(isSettled));
  await emptyTrash(ctx, team);
  await workspaceOf(team).publish(ctx, team);
  const { workers, saved, worktrees } = await workspaceOf(team).list(ctx, team);
  for (const worktree of worktrees) {
    const owner = members.find((each) => rootOf(each) === worktree.path || each.name === worktree.branch);
    const why =
      atWork && owner
        ? 'the team still has tasks for it'
        : await deleteWorktree(ctx, team, worktree, owner, merged, work);
    if (why === null) deleted.worktrees.push(worktree.path);
    else kept.push({ what: worktree.path, why });
  }
  const remaining = worktrees.filter(({ path }) => !deleted.worktrees.includes(path));
  const isMerged = async (commit: string): Promise<boolean> =>
    (await contains(team.repo, work, commit)) || isOnBase(team, merged.commit, commit);
  const drafts = await findDrafts(ctx.db, team);
  for (const { branch, commit, why } of await judgeBranches(team, { workers, saved, worktrees: remaining }, isMerged)) {
    if (why) kept.push({ what: branch, why: (why === NOT_MERGED && drafts.get(branch)) || why });
    else {
      await git(team.repo, ['update-ref', '-d', `refs/heads/${branch}`, commit]);
      deleted.branches.push(branch);
    }
  }
}

/** The team's branches, each with why it must stay, or null. `worktrees` are those that stay, and `leaving` count as gone. */
export async function judgeBranches(
  team: Team,
  { workers, saved, worktrees }: Inventory,
  isMerged: (commit: string) => Promise<boolean>,
  leaving: readonly string[] = [],
): Promise<(Branch & { why: string | null })[]> {
  const checkouts = (await listCheckouts(team.repo)).filter(({ path }) => !leaving.includes(path));
  const inUse = new Set([...worktrees, ...checkouts].map(({ branch }) => branch));
  const judged: (Branch & { why: string | null })[] = [];
  for (const each of [...workers, ...saved]) {
    const checkedOut = inUse.has(each.branch) ? 'it is checked out' : null;
    judged.push({ ...each, why: (await isMerged(each.commit)) ? checkedOut : NOT_MERGED });
  }
  return judged;
}

/** Returns why it was kept, or null. A worker cannot outlive its folder, so an idle one is stopped first. */
async function deleteWorktree(
  ctx: Context,
  team: Team,
  { path }: Checkout,
  owner: Agent | undefined,
  merged: Cleared,
  work: string,
): Promise<string | null> {
  const holdsWork = (): Promise<string | null> => findUnmerged(ctx, team, path, [merged.commit, work]);
  let since = Date.now();
  const before = await holdsWork();
  if (before) return before;
  if (owner) {
    if (!(await isAtRest(ctx, owner.name))) return `${owner.name} is busy in it, or has left something running`;
    await stopAgent(ctx, owner.name);
    since = Date.now();
    const after = await holdsWork();
    if (after) return after;
  }
  const changed = await deleteFolder(ctx, team, path, since);
  if (changed) return changed;
  if (owner) {
    await removeAgent(ctx, owner.name);
    merged.deleted.agents.push(owner.name);
  }
  return null;
}

/** A worker that has just handed in the last task is given a moment to end its turn. */
async function isAtRest(ctx: Context, name: string): Promise<boolean> {
  const ended = async (): Promise<Agent | false> => {
    const agent = await findAgent(ctx.db, name);
    return agent !== null && (agent.state !== 'working' || !isLive(agent)) && agent;
  };
  const agent = await waitFor(ended, ctx.config.timings.checkpoint, 100);
  return agent !== null && (!isLive(agent) || (agent.state === 'idle' && !agent.background));
}
