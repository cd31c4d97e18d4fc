import type { Context } from '../../agents/context.ts';
import type { Team } from '../../store/schema.ts';
import { copyCommits, type Enclosed, git } from '../../system/git.ts';
import { encloseWorkspace, type User } from './commands/sandbox.ts';
import type { Worker } from './contract.ts';
import { copyLfsObjects } from './lfs.ts';

// Everything in a clone is its worker's: the config, the hooks, the index and any link. So drover reaches into one only
// by running a program at the place that `enter` gives, and never with the file functions of its own process.

/** A worker of an earlier release has no `workplace`, and works at the top of a linked worktree. */
export function rootOf({ spec }: Pick<Worker, 'spec'>): string {
  return spec.workplace?.root ?? spec.cwd;
}

/** The clone or linked worktree at `root`, in the team's sandbox if it has one. Use it for one operation. */
export async function enter(ctx: Context, team: Team, root: string, user: User = 'agents'): Promise<Enclosed> {
  return { dir: root, enclosure: await encloseWorkspace(ctx, team, root, user), top: true };
}

/** Copies commits, and their LFS objects, into the owner's repository. The caller gives them a ref if they are to last. */
export async function copyOut(team: Team, place: Enclosed, commits: readonly string[]): Promise<void> {
  await copyCommits(team.repo, place, commits);
  // A fetch from a shallow clone can succeed with part of a history, and a ref to that would break the repository.
  const checkWhole = ['rev-list', '--quiet', '--objects', '--missing=allow-promisor', '--ignore-missing'];
  // These are whole already, though another host may have yet to fetch the accepted work.
  const whole = [`^${team.baseCommit}`, `^${team.accepted}`];
  await git(team.repo, [...checkWhole, ...commits, ...whole, '--']);
  await copyLfsObjects(team.repo, place);
}
