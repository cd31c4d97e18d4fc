import type { Context } from '../../agents/context.ts';
import { refuseIfReverting, revertedCommits } from '../../store/reverts.ts';
import type { Task, Team } from '../../store/schema.ts';
import { assignsTasks } from '../../store/teams.ts';
import { contains, git, gitList, resolveCommit, sameFiles } from '../../system/git.ts';
import { type Closer, closersIn } from '../gates/change/closing.ts';
import { isSettled } from '../tasks/graph.ts';
import type { TeamSnapshot } from '../tasks/snapshot.ts';
import type { Branch, Inventory } from '../workspace/contract.ts';
import { currentBase } from '../workspace/foreign.ts';
import { workspaceOf } from '../workspace/index.ts';
import { teamEnvironment, teamRef } from '../workspace/layout.ts';
import { commitsBetween, commitTree, joinHistories, type Trial, trialMerge } from '../workspace/merge.ts';
import { listRebased, ownerSigns } from '../workspace/signing.ts';
import { listPulled, MAX_PATHS, meetBoth } from './base/meet.ts';
import { findDrafts } from './drafts.ts';
import type { Rewritten } from './rewritten.ts';

export interface Conflict {
  branches: string[];
  files: string[];
}

/** A team's finished work, put together with the base as that is now. */
export interface Combination extends Omit<Rewritten, 'doubled'> {
  /** With those that would be doubled. */
  removed: Rewritten['removed'];
  /** The tip of the base branch. */
  base: string;
  /** The work alone. */
  work: string;
  /** The base with the work merged in; the work alone if they conflict. */
  combined: string;
  mergesCleanly: boolean;
  /** The commits of the remote's base that the person's would gain with the work. */
  pulled: string[];
  /** On a conflict, the work that the base has as a rebased copy. A merge by hand would bring it again. */
  rebased: string[];
  conflicts: Conflict[];
}

/** What git says about a team's work. */
export interface Survey extends Combination {
  /** The base branch has been deleted. */
  baseLost: boolean;
  /** The owner signs commits, and the work is not signed until `merge-worktrees` copies it. */
  needsSigning: boolean;
  /** The work's commits that stand, oldest first. */
  commits: { id: string; subject: string }[];
  /** Also among the commits that were reverted, which stay in the history. */
  closers: Closer[];
  /** Tasks that are done, but whose commit is not in `combined`. */
  missing: string[];
  /** Branches with commits that are not in the result. */
  unfinished: Branch[];
  /** The names of those among them that nobody is expected to merge. */
  drafts: string[];
  uncommitted: { path: string; files: string[] }[];
}

/** Every merge is on trial, and no checkout or branch is touched. */
export async function surveyWork(ctx: Context, snapshot: TeamSnapshot): Promise<Survey> {
  const { team, tasks } = snapshot;
  const { repo } = team;
  const workspace = workspaceOf(team);
  await workspace.publish(ctx, team);
  const inventory = await workspace.list(ctx, team);
  const combination = await combineWork(ctx, snapshot, inventory);
  const { work, combined } = combination;
  const { unfinished, conflicts } = await surveyUnfinished(snapshot, inventory, combination);

  // Work that is on the base as signed copies is in `work` alone.
  const present = new Set(await gitList(repo, ['rev-list', combined, work, `^${team.baseCommit}`, '--']));
  const missing = tasks.filter(({ status, commit }) => status === 'done' && commit !== null && !present.has(commit));
  const uncommitted = await workspace.uncommitted(ctx, team);
  const format = ['--reverse', '--no-merges', '--no-show-signature', '--format=%H %s'];
  const log = await gitList(repo, ['log', ...format, work, `^${team.baseCommit}`, '--']);
  const own = await ownCommits(snapshot, work);
  const made = new Set([...own, ...revertedCommits(team)]);
  const closers = (await closersIn(team, work, [team.baseCommit])).filter(({ commit }) => made.has(commit));
  for (const commit of revertedCommits(team)) own.delete(commit);
  const commits = log
    .map((line) => line.split(' '))
    .flatMap(([id = '', ...words]) => (own.has(id) ? { id, subject: words.join(' ') } : []));
  return {
    ...combination,
    conflicts: [...combination.conflicts, ...conflicts],
    baseLost: team.baseBranch !== null && (await baseTip(team)) === null,
    needsSigning: await ownerSigns(repo, teamEnvironment(ctx.home, team.name)),
    commits,
    closers,
    missing: missing.map(({ id }) => id),
    unfinished,
    drafts: [...(await findDrafts(ctx.db, team)).keys()],
    uncommitted,
  };
}

/** While neither side moves it gives the same commit, so what is merged or pushed is what was verified. */
export async function combineWork(ctx: Context, snapshot: TeamSnapshot, { workers }: Inventory): Promise<Combination> {
  const { team } = snapshot;
  refuseIfReverting(team);
  const base = (await baseTip(team)) ?? team.baseCommit;
  const conflicts: Conflict[] = [];
  let work = workspaceOf(team).isolated ? team.accepted : base;
  // Where drover hands out no tasks it accepts nothing, so the work is whatever the workers committed.
  const gathered: Branch[] = [];
  for (const worker of assignsTasks(team) ? [] : workers) {
    const trial = await keptMerge(team, `with-${gathered.length}`, work, worker.commit, `Merge ${worker.branch}`);
    if (trial.conflicts) {
      const rivals = await touching(team, gathered, trial.conflicts);
      conflicts.push({ branches: [...rivals, worker.branch], files: trial.conflicts });
    } else {
      work = trial.commit;
      gathered.push(worker);
    }
  }

  const { joined, replaces, doubled, ...met } = await meetBoth(ctx.db, team, base, work);
  const rewritten = { ...met, removed: [...met.removed, ...doubled] };
  const trial = await keptMerge(team, 'result', joined, work, `Merge the work of ${team.name}`, replaces);
  if (trial.conflicts) {
    const authors = [
      ...(await authorsOf(snapshot, trial.conflicts)),
      ...(await touching(team, gathered, trial.conflicts)),
    ];
    conflicts.push({ branches: [baseName(team), ...authors], files: trial.conflicts });
  }
  const copied = trial.commit !== null && (await isCopied(snapshot, base, trial.commit, work, rewritten.removed));
  const combined = trial.commit === joined || copied ? base : (trial.commit ?? work);
  if (combined !== trial.commit) await git(team.repo, ['update-ref', teamRef(team.name, 'result'), combined]);
  const mergesCleanly = trial.commit !== null;
  // A conflict may be resolved by hand, with a merge of the work as it is.
  const isLeftOut = rewritten.rebases && mergesCleanly;
  const removed = copied || isLeftOut ? [] : rewritten.removed;
  const reworded = combined === base || isLeftOut || doubled.length > 0 ? [] : rewritten.reworded;
  const pulled = await listPulled(team, joined, combined);
  const rebased = mergesCleanly ? [] : (await listRebased(team, base)).map(({ commit }) => commit);
  return { ...rewritten, removed, reworded, pulled, rebased, base, work, combined, mergesCleanly, conflicts };
}

/** Whether the owner, having removed commits of their own from under the work, has put all of it on the base by hand. */
async function isCopied(
  snapshot: TeamSnapshot,
  base: string,
  merged: string,
  work: string,
  removed: Rewritten['removed'],
): Promise<boolean> {
  if (removed.length === 0) return false;
  const own = await ownCommits(snapshot, work);
  return (
    (await sameFiles(snapshot.team.repo, base, merged)) && !removed.some(({ id, heldBy }) => !heldBy && own.has(id))
  );
}

/** What was brought in is not the team's, though it may hold tasks that are merged already. */
async function ownCommits({ team, tasks }: TeamSnapshot, work: string): Promise<Set<string>> {
  return new Set([
    ...(await commitsBetween(team.repo, currentBase(team), work)),
    ...tasks.flatMap((task) => task.commits),
  ]);
}

/**
 * A trial merge that is kept under one of the team's refs, and used again while its two sides are the same.
 * It takes nothing from the `dropped` commits, which `ours` once had and has since replaced or removed.
 */
async function keptMerge(
  team: Team,
  name: string,
  ours: string,
  theirs: string,
  message: string,
  dropped: readonly string[] = [],
): Promise<Trial> {
  const ref = teamRef(team.name, name);
  const kept = await resolveCommit(team.repo, ref);
  if (kept && (await git(team.repo, ['rev-parse', `${kept}^@`])) === `${ours}\n${theirs}`)
    return { commit: kept, conflicts: null };
  const knowing = await joinHistories(team.repo, ours, dropped, 'The base, with the commits that it once had');
  const trial = await trialMerge(team.repo, knowing, theirs, message);
  if (trial.commit === knowing) trial.commit = ours;
  else if (trial.commit && knowing !== ours)
    trial.commit = await commitTree(team.repo, `${trial.commit}^{tree}`, [ours, theirs], message);
  if (trial.commit) await git(team.repo, ['update-ref', ref, trial.commit]);
  return trial;
}

async function surveyUnfinished(
  snapshot: TeamSnapshot,
  { workers, saved }: Inventory,
  { work, combined }: Combination,
): Promise<Pick<Survey, 'unfinished' | 'conflicts'>> {
  const { team, tasks } = snapshot;
  const { repo } = team;
  // Work that was skipped, or done over by another worker, is listed but is in nobody's way.
  const isWanted = ({ branch }: Branch): boolean =>
    workers.some((worker) => worker.branch === branch) ||
    tasks.some((task) => task.saved === branch && !isSettled(task));
  const unfinished: Branch[] = [];
  for (const candidate of [...saved.filter(isWanted), ...saved.filter((each) => !isWanted(each)), ...workers]) {
    let known = false;
    for (const holder of [combined, work, ...unfinished.map(({ commit }) => commit)])
      known ||= await contains(repo, holder, candidate.commit);
    if (!known) unfinished.push(candidate);
  }

  const nameOf = ({ branch, commit }: Branch): string =>
    workers.find((each) => each.commit === commit)?.branch ?? branch;
  const wanted = unfinished.filter(isWanted);
  const conflicts: Conflict[] = [];
  for (const [index, one] of wanted.entries()) {
    // Where every worker's branch is merged, `combineWork` has said why this one is not in the result.
    const files = assignsTasks(team) && (await trialMerge(repo, combined, one.commit, 'Trial')).conflicts;
    if (files) {
      const authors = await authorsOf(snapshot, files);
      conflicts.push({ branches: [...(authors.length > 0 ? authors : [baseName(team)]), nameOf(one)], files });
    }
    for (const other of wanted.slice(index + 1)) {
      const between = (await trialMerge(repo, one.commit, other.commit, 'Trial')).conflicts;
      if (between) conflicts.push({ branches: [nameOf(one), nameOf(other)], files: between });
    }
  }
  return { unfinished, conflicts };
}

/** The branches of the workers whose accepted commits touch these files. */
export async function authorsOf({ team, tasks }: TeamSnapshot, files: readonly string[]): Promise<string[]> {
  const commits = new Set(await commitsBetween(team.repo, team.baseCommit, team.accepted, files.slice(0, MAX_PATHS)));
  const isAuthor = (task: Task): boolean =>
    task.status === 'done' && task.commits.some((commit) => commits.has(commit));
  return [...new Set(tasks.filter(isAuthor).flatMap(({ assignee }) => assignee ?? []))];
}

async function touching(team: Team, branches: readonly Branch[], files: readonly string[]): Promise<string[]> {
  const found: string[] = [];
  for (const { branch, commit } of branches) {
    if ((await commitsBetween(team.repo, team.baseCommit, commit, files.slice(0, MAX_PATHS))).length > 0)
      found.push(branch);
  }
  return found;
}

/** Null when the team started on no branch, or that branch has since been deleted. */
export async function baseTip({ repo, baseBranch, baseCommit, host, settings }: Team): Promise<string | null> {
  // A host that stands in for the person's cannot see their branch.
  if (settings.spread && settings.spread.preferred !== host) return baseCommit;
  return baseBranch === null ? null : resolveCommit(repo, `refs/heads/${baseBranch}`);
}

function baseName(team: Team): string {
  return team.baseBranch ?? team.baseCommit;
}
