import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Context } from '../agents/context.ts';
import { aboutTeam, record } from '../store/journal.ts';
import { operating } from '../store/operator.ts';
import type { Team } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import { git, NO_HOOKS, tryGit } from '../system/git.ts';
import { shellQuote } from '../system/shell.ts';
import { listSome, plural } from '../system/text.ts';
import { type Cleared, deleteMerged } from './delete-merged.ts';
import { isSettled } from './graph.ts';
import { bringTeamHere } from './hosts/team-lease.ts';
import { commitsBetween } from './merge.ts';
import { describeRemoved } from './rewritten.ts';
import { signWork } from './signing.ts';
import { readTeam } from './snapshot.ts';
import type { TeamSnapshot } from './standing.ts';
import { baseTip, type Combination, combineWork } from './survey.ts';
import { workspaceOf } from './workspace/index.ts';
import { listCheckouts } from './workspace/inventory.ts';

export interface Merged extends Cleared {
  team: string;
  base: string | null;
  /** How many commits it gained, not counting merges. */
  commits: number;
  warnings: string[];
  /** Commands that are left to run. */
  next: string[];
}

/** What git leaves in a checkout's git folder while an operation is half done. */
const HALF_DONE = {
  MERGE_HEAD: 'a merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase',
};

/** Moves the recorded base to a commit that holds all the accepted work, or changes nothing. */
export async function mergeWorktrees(ctx: Context, name: string, options: { delete: boolean }): Promise<Merged> {
  await bringTeamHere(ctx, name);
  return operating(ctx.db, 'teams', name, async () => {
    const snapshot = await readTeam(ctx.db, name);
    const { team } = snapshot;
    const combination = await combineWork(snapshot, await workspaceOf(team).list(ctx, team));
    const { base, work, combined, conflicts, dropped } = combination;
    refuseIfRemoved(team, combination);
    const byHand = `git -C ${shellQuote(team.repo)} merge`;
    if (team.baseBranch === null || (await baseTip(team)) === null) {
      const why = team.baseBranch === null ? 'started on no branch' : `started on ${team.baseBranch}, which is gone`;
      throw new DroverError(
        'refused',
        `team ${name} ${why}.`,
        `Merge its work where you want it: ${byHand} ${await signWork(team, base, combined)}`,
      );
    }
    if (conflicts.length > 0) {
      const rest = team.settings.takenOver ? conflicts[0]?.branches.at(-1) : await signWork(team, base, combined);
      throw new DroverError(
        'refused',
        'nothing was merged, because of conflicts.',
        ...conflicts.map(({ branches, files }) => `${branches.join(' and ')}: ${listSome(files)}`),
        `Resolve them on ${team.baseBranch}, then run this again: ${byHand} ${rest}`,
      );
    }

    const tip = await signWork(team, base, combined);
    const commits = (await commitsBetween(team.repo, base, tip)).filter((id) => !dropped.includes(id)).length;
    if (tip !== base) {
      await advance(team, team.baseBranch, tip);
      const text = `${plural(commits, 'commit')} merged into ${team.baseBranch} by user`;
      await record(ctx.db, aboutTeam(team), { event: 'merged', text, detail: { from: base, to: tip } });
    }
    const merged: Merged = {
      team: name,
      base: team.baseBranch,
      commit: tip,
      commits,
      deleted: { worktrees: [], branches: [], agents: [] },
      kept: [],
      warnings: commits > 0 ? warningsFor(snapshot, combined) : [],
      next: team.status === 'running' && team.verdict !== null ? [`drover swarm shutdown ${name}`] : [],
    };
    if (options.delete) await deleteMerged(ctx, snapshot, merged, work);
    return merged;
  });
}

function refuseIfRemoved({ repo, baseBranch }: Team, { base, work, tips, removed }: Combination): void {
  if (removed.length === 0) return;
  const inRepo = `git -C ${shellQuote(repo)}`;
  const own = [work, '--not', base, ...tips].map((word) => word.slice(0, 12)).join(' ');
  throw new DroverError(
    'refused',
    `nothing was merged, because that would bring back what was taken out of ${baseBranch}:`,
    ...removed.map(describeRemoved),
    ...(tips.includes(work)
      ? []
      : [`Copy only the team's commits, on ${baseBranch}: ${inRepo} cherry-pick --no-merges --topo-order ${own}`]),
    `Or, if all of that may come back: ${inRepo} merge ${work.slice(0, 12)}`,
  );
}

/** Only ever a fast-forward, so a commit made meanwhile stops it, and no half-done merge can be left. */
async function advance({ repo, settings }: Team, branch: string, commit: string): Promise<void> {
  const checkout = (await listCheckouts(repo)).find((each) => each.branch === branch);
  if (checkout) await refuseIfDirty(checkout.path);
  // By the time it runs, a hook such as post-merge may be a file that a worker wrote.
  const hooks = settings.member.permissions === 'sandbox' ? NO_HOOKS : [];
  const result = checkout
    ? await tryGit(checkout.path, [
        ...hooks,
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
  const changed = await git(path, [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=no',
    '--ignore-submodules=dirty',
  ]);
  const files = changed.split('\0').flatMap((entry) => entry.slice(3) || []);
  if (files.length > 0)
    throw new DroverError(
      'refused',
      `nothing was merged: ${path} has uncommitted changes in ${listSome(files)}.`,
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
