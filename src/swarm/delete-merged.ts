import { existsSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { removeAgent, stopAgent } from '../agents/lifecycle.ts';
import { isLive } from '../agents/spawn.ts';
import { findAgent } from '../store/agents.ts';
import type { Agent, Team } from '../store/schema.ts';
import { waitFor } from '../system/clock.ts';
import { contains, git, tryGit, uncommittedFiles } from '../system/git.ts';
import { listSome, oneLine } from '../system/text.ts';
import { isSettled } from './graph.ts';
import type { TeamSnapshot } from './standing.ts';
import { type Checkout, findWorkplaces, listCheckouts } from './workplaces.ts';

export interface Cleared {
  /** The base's tip afterwards. */
  commit: string;
  deleted: { worktrees: string[]; branches: string[]; agents: string[] };
  kept: { what: string; why: string }[];
}

/** Deletes the worktrees and branches with nothing beyond `merged.commit`, and notes what went and what stayed. */
export async function deleteMerged(ctx: Context, snapshot: TeamSnapshot, merged: Cleared): Promise<void> {
  const { team, tasks, members } = snapshot;
  const { deleted, kept } = merged;
  const atWork = team.status === 'running' && !(team.sealed && tasks.every(isSettled));
  const { workers, saved, worktrees } = await findWorkplaces(ctx, team);
  for (const worktree of worktrees) {
    const owner = members.find(({ name, spec }) => spec.cwd === worktree.path || name === worktree.branch);
    const why =
      atWork && owner ? 'the team still has tasks for it' : await deleteWorktree(ctx, team, worktree, owner, merged);
    if (why === null) deleted.worktrees.push(worktree.path);
    else kept.push({ what: worktree.path, why });
  }
  const inUse = new Set((await listCheckouts(team.repo)).map(({ branch }) => branch));
  for (const { branch, commit } of [...workers, ...saved]) {
    if (!(await contains(team.repo, merged.commit, commit)))
      kept.push({ what: branch, why: 'it has commits that are not merged' });
    else if (inUse.has(branch)) kept.push({ what: branch, why: 'it is checked out' });
    else {
      await git(team.repo, ['update-ref', '-d', `refs/heads/${branch}`, commit]);
      deleted.branches.push(branch);
    }
  }
}

/** Returns why it was kept, or null. A worker cannot outlive its folder, so an idle one is stopped first. */
async function deleteWorktree(
  ctx: Context,
  team: Team,
  { path }: Checkout,
  owner: Agent | undefined,
  merged: Cleared,
): Promise<string | null> {
  const holdsWork = async (): Promise<string | null> => {
    const files = existsSync(path) ? await uncommittedFiles(path) : [];
    if (files.length > 0) return `it has uncommitted work: ${listSome(files)}`;
    const head = (await listCheckouts(team.repo)).find((each) => each.path === path)?.head ?? merged.commit;
    return (await contains(team.repo, merged.commit, head)) ? null : 'it has commits that are not merged';
  };
  const before = await holdsWork();
  if (before) return before;
  if (owner) {
    if (!(await isAtRest(ctx, owner.name))) return `${owner.name} is still using it`;
    await stopAgent(ctx, owner.name);
    const after = await holdsWork();
    if (after) return after;
  }
  const result = await tryGit(team.repo, ['worktree', 'remove', path]);
  if (result.status !== 0) return oneLine(result.stderr);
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
