import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { requirePerson } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { removeAgent, stopAgent } from '../agents/lifecycle.ts';
import { isLive } from '../agents/spawn.ts';
import { findAgent } from '../store/agents.ts';
import { aboutTeam, record } from '../store/journal.ts';
import { operating } from '../store/operator.ts';
import type { Agent, Team } from '../store/schema.ts';
import { waitFor } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { contains, git, tryGit, uncommittedFiles } from '../system/git.ts';
import { shellQuote } from '../system/shell.ts';
import { oneLine, plural } from '../system/text.ts';
import { isSettled } from './graph.ts';
import { bringTeamHere } from './hosts/team-lease.ts';
import { commitsBetween } from './merge.ts';
import { readTeam } from './snapshot.ts';
import type { TeamSnapshot } from './standing.ts';
import { baseTip, combineWork } from './survey.ts';
import { type Checkout, findWorkplaces, listCheckouts } from './workplaces.ts';

export interface Merged {
  team: string;
  base: string | null;
  /** The base's tip afterwards. */
  commit: string;
  /** How many commits it gained, not counting merges. */
  commits: number;
  deleted: { worktrees: string[]; branches: string[]; agents: string[] };
  kept: { what: string; why: string }[];
  warnings: string[];
}

/** What git leaves in a checkout's git folder while an operation is half done. */
const HALF_DONE = {
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
};
const LISTED_FILES = 10;

/** Moves the recorded base to a commit that holds all the accepted work, or changes nothing. */
export async function mergeWorktrees(ctx: Context, name: string, options: { delete: boolean }): Promise<Merged> {
  requirePerson(ctx.caller, 'merge-worktrees');
  await bringTeamHere(ctx, name);
  return operating(ctx.db, 'teams', name, async () => {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    const { base, combined, conflicts } = await combineWork(snapshot, await findWorkplaces(ctx, team));
    const byHand = `git -C ${shellQuote(team.repo)} merge`;
    if (team.baseBranch === null || (await baseTip(team)) === null) {
      const why = team.baseBranch === null ? 'started on no branch' : `started on ${team.baseBranch}, which is gone`;
      throw new DroverError(
        'refused',
        `team ${name} ${why}.`,
        `Merge its work where you want it: ${byHand} ${combined}`,
      );
    }
    if (conflicts.length > 0) {
      const rest = team.settings.takenOver ? conflicts[0]?.branches.at(-1) : combined;
      throw new DroverError(
        'refused',
        'nothing was merged, because of conflicts.',
        ...conflicts.map(({ branches, files }) => `${branches.join(' and ')}: ${list(files)}`),
        `Resolve them on ${team.baseBranch}, then run this again: ${byHand} ${rest}`,
      );
    }

    const commits = (await commitsBetween(team.repo, base, combined)).length;
    if (combined !== base) {
      await advance(team, team.baseBranch, combined);
      const text = `${plural(commits, 'commit')} merged into ${team.baseBranch} by user`;
      await record(ctx.db, aboutTeam(team), { event: 'merged', text, detail: { from: base, to: combined } });
    }
    const merged: Merged = {
      team: name,
      base: team.baseBranch,
      commit: combined,
      commits,
      deleted: { worktrees: [], branches: [], agents: [] },
      kept: [],
      warnings: commits > 0 ? warningsFor(snapshot, combined) : [],
    };
    if (options.delete) await deleteMerged(ctx, snapshot, merged);
    return merged;
  });
}

/** Only ever a fast-forward, so a commit made meanwhile stops it, and no half-done merge can be left. */
async function advance({ repo }: Team, branch: string, commit: string): Promise<void> {
  const checkout = (await listCheckouts(repo)).find((each) => each.branch === branch);
  if (checkout) await refuseIfDirty(checkout.path);
  const result = checkout
    ? await tryGit(checkout.path, [
        'merge',
        '--quiet',
        '--ff-only',
        '--no-squash',
        '--no-autostash',
        '--no-overwrite-ignore',
        commit,
      ])
    : await tryGit(repo, ['fetch', '--no-write-fetch-head', '--no-tags', '.', `${commit}:refs/heads/${branch}`]);
  if (result.status !== 0)
    throw new DroverError('refused', `nothing was merged, because git would not move ${branch}:`, result.stderr.trim());
}

async function refuseIfDirty(path: string): Promise<void> {
  const gitDir = await git(path, ['rev-parse', '--absolute-git-dir']);
  const halfDone = Object.entries(HALF_DONE).find(([file]) => existsSync(join(gitDir, file)))?.[1];
  if (halfDone)
    throw new DroverError(
      'refused',
      `nothing was merged: ${path} is in the middle of ${halfDone}.`,
      'Finish or abort that first.',
    );
  // An untracked file is in the way only if the merge would replace it, and git refuses that itself.
  const changed = await git(path, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=no']);
  const files = changed.split('\0').flatMap((entry) => entry.slice(3) || []);
  if (files.length > 0)
    throw new DroverError(
      'refused',
      `nothing was merged: ${path} has uncommitted changes in ${list(files)}.`,
      'Commit or stash them first.',
    );
}

function warningsFor({ team, tasks }: TeamSnapshot, commit: string): string[] {
  const left = tasks.filter((task) => !isSettled(task)).length;
  const { verdict } = team;
  return [
    left > 0 && `The team has ${plural(left, 'unfinished task')}.`,
    verdict === null && 'The team is not finalized, so this combination has not been verified.',
    verdict?.ok === false && `Its report said: ${verdict.summary}`,
    verdict?.ok &&
      verdict.commit !== commit &&
      'There are commits since its report, so this combination has not been verified.',
  ].filter((line) => typeof line === 'string');
}

async function deleteMerged(ctx: Context, snapshot: TeamSnapshot, merged: Merged): Promise<void> {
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
  merged: Merged,
): Promise<string | null> {
  const holdsWork = async (): Promise<string | null> => {
    const files = existsSync(path) ? await uncommittedFiles(path) : [];
    if (files.length > 0) return `it has uncommitted work: ${list(files)}`;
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

function list(files: readonly string[]): string {
  const more = files.length > LISTED_FILES ? ` and ${files.length - LISTED_FILES} more` : '';
  return `${files.slice(0, LISTED_FILES).join(', ')}${more}`;
}
