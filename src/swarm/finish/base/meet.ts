import type { Db, Team } from '../../../store/schema.ts';
import { contains, git, gitList, listCommits, resolveCommit, sameFiles } from '../../../system/git.ts';
import { plural } from '../../../system/text.ts';
import { goesToRemote } from '../../team/decide/base.ts';
import { teamRef } from '../../workspace/layout.ts';
import { commitsBetween, joinHistories, trialMerge } from '../../workspace/merge.ts';
import { withOriginals } from '../../workspace/signing.ts';
import { findRewritten, notReplacedIn, type Rewritten, type Side } from '../rewritten.ts';

/** How a team's work stands to one tip of the base. */
export interface Meeting extends Rewritten {
  /** The tip, with the originals of the signed copies that it has. */
  joined: string;
  /** The work's commits that the tip has, or once had, in another form. A merge takes nothing from them. */
  replaces: string[];
  conflicts: string[] | null;
  /** The work would change none of the tip's files. */
  addsNothing: boolean;
}

/** git takes only so many paths on a command line. */
export const MAX_PATHS = 200;
/** How many of the base's commits are tried for a squash of the work. */
const MAX_SQUASHES = 50;

export function fetchedRef({ name }: Team): string {
  return teamRef(name, 'fetched');
}

export function localSide({ baseBranch }: Team, commit: string): Side {
  return { from: baseBranch ?? '', ref: `refs/heads/${baseBranch}`, commit };
}

/** The remote's base, as it was last fetched into this repository. */
export async function remoteSide(team: Team): Promise<(Side & { remote: string }) | null> {
  const remote = team.settings.watched?.remote?.name;
  const commit = remote && (await resolveCommit(team.repo, fetchedRef(team)));
  return remote && commit ? { from: `${remote}/${team.baseBranch}`, ref: fetchedRef(team), commit, remote } : null;
}

export async function meet(db: Db, team: Team, side: Side, work: string): Promise<Meeting> {
  const { repo } = team;
  const joined = await withOriginals(team, side.commit);
  const rewritten = await findRewritten(db, team, side, joined, work);
  const mergeWith = async (replaces: string[]): Promise<Meeting> => {
    const { commit, conflicts } = await trialMerge(
      repo,
      await joinHistories(repo, joined, replaces, 'Trial'),
      work,
      'Trial',
    );
    const addsNothing = commit !== null && (await sameFiles(repo, commit, joined));
    return { ...rewritten, joined, replaces, conflicts, addsNothing };
  };
  // With a replaced commit beside its replacement as a second merge base, each edit to their lines would conflict.
  const plain = await mergeWith(await notReplacedIn(team, work, rewritten.tips));
  const squashed = plain.conflicts && (await findSquashed(team, side.commit, work));
  return squashed ? mergeWith([...plain.replaces, squashed]) : plain;
}

/** `meet` for the person's branch. What a forced push has taken off the remote's counts as removed too. */
export async function meetBoth(db: Db, team: Team, local: string, work: string): Promise<Meeting> {
  const met = await meet(db, team, localSide(team, local), work);
  const side = await remoteSide(team);
  if (!side) return met;
  const far = await findRewritten(db, team, side, await withOriginals(team, side.commit), work);
  const known = new Set(met.dropped);
  const more = far.dropped.filter((id) => !known.has(id));
  if (more.length === 0) return met;
  const tips = [...new Set([...met.tips, ...far.tips])];
  const lacking = await listCommits(team.repo, [work, `^${met.joined}`]);
  // The remote's new commits have come in or, where they lose nothing, have been pulled.
  const hasNew =
    (await notReplacedIn(team, work, far.tips)).length === 0 ||
    (far.removed.length === 0 && (await contains(team.repo, local, side.commit)));
  // And the person's branch never had the old.
  const isMended = hasNew && more.every((id) => lacking.includes(id));
  if (isMended && far.rebases && (met.rebases || known.size === 0)) {
    const removed = [...met.removed, ...far.removed.filter(({ id }) => !known.has(id))];
    return { ...met, dropped: [...known, ...more], tips, removed, rebases: true };
  }
  const removed = [...met.removed];
  for (const commit of far.removed.filter(({ id }) => !removed.some((each) => each.id === id)))
    if (goesToRemote(team) || !(await contains(team.repo, met.joined, commit.id))) removed.push(commit);
  const doubled = [...met.doubled, ...far.doubled.filter(({ id }) => !known.has(id) && lacking.includes(id))];
  const isWorse = removed.length > met.removed.length || doubled.length > met.doubled.length;
  return isWorse ? { ...met, removed, doubled, tips, rebases: false } : met;
}

/** The commits of the remote's base that were brought in, and that `base` would gain with `combined`. */
export async function listPulled(team: Team, base: string, combined: string): Promise<string[]> {
  const { broughtIn = [], watched } = team.settings;
  const newest = broughtIn.find(({ from }) => from === `${watched?.remote?.name}/${team.baseBranch}`)?.commit;
  return newest && (await contains(team.repo, combined, newest)) ? commitsBetween(team.repo, base, newest) : [];
}

export function describePulled({ baseBranch, settings }: Team, pulled: readonly string[]): string | false {
  const commits = `${plural(pulled.length, 'commit')} of ${settings.watched?.remote?.name}/${baseBranch}`;
  return pulled.length > 0 && `The work has taken in ${commits}, which ${baseBranch} gains with it.`;
}

/** The work, now or as it was last pushed or reported, if a person or a forge has squashed it onto the base. Later edits are then no conflict. */
async function findSquashed(team: Team, tip: string, work: string): Promise<string | null> {
  const { repo, accepted, settings } = team;
  for (const candidate of new Set([
    work,
    accepted,
    settings.pullRequest?.commit ?? work,
    settings.verified?.commit ?? work,
  ])) {
    const beyond = await git(repo, ['rev-list', '-1', '--no-merges', candidate, `^${work}`, `^${tip}`]).catch(
      () => null,
    );
    if (beyond === '' && (await isSquashedOnto(team, tip, candidate))) return candidate;
  }
  return null;
}

/**
 * Whether a commit of `tip`'s has all the changes of `work`, as after a squash or a rebase. It must also have those made
 * since the `known` commits, or work that undoes part of an earlier squash would pass.
 */
export async function isSquashedOnto(
  { repo }: Team,
  tip: string,
  work: string,
  known: readonly string[] = [],
): Promise<boolean> {
  const diff = ['diff', '--name-only', '-z', '--no-renames', `${tip}...${work}`, '--'];
  const files = await gitList(repo, diff).catch(() => []);
  if (files.length === 0) return false;
  const hasAll = async (commit: string): Promise<boolean> => {
    const merged = (await trialMerge(repo, commit, work, 'Trial')).commit;
    return merged !== null && sameFiles(repo, merged, commit);
  };
  const list = ['--literal-pathspecs', 'rev-list', '--reverse', '--first-parent', tip, `^${work}`, '--'];
  const touching = await gitList(repo, [...list, ...files.slice(0, MAX_PATHS)]);
  // A rebase has all the changes only at the last of its copies.
  const most = MAX_SQUASHES + (await commitsBetween(repo, tip, work)).length;
  for (const commit of new Set([...touching.slice(0, most), tip]))
    if ((await hasAll(commit)) && (await hasAll(await joinHistories(repo, commit, known, 'Trial')))) return true;
  return false;
}

/** Why the remote's base is for the person to reconcile with their own, and no worker; null if it is not. */
export async function whyLeftAlone(team: Team, local: string, { from, commit }: Side): Promise<string | null> {
  const { repo, baseBranch, baseCommit } = team;
  const ahead = await listCommits(repo, [commit, `^${local}`]);
  if (ahead.length === 0) return null;
  const reflog = ['log', '--walk-reflogs', '--no-show-signature', '--format=%H', `refs/heads/${baseBranch}`, '--'];
  const had = [baseCommit, ...(await gitList(repo, reflog).catch(() => []))];
  const gone = new Set(await listCommits(repo, [...had, `^${local}`]));
  if (ahead.some((id) => gone.has(id)))
    return `${from} has commits that you have taken out of ${baseBranch} or replaced`;
  const diverged = !goesToRemote(team) && (await trialMerge(repo, local, commit, 'Trial')).conflicts;
  return diverged ? `${from} conflicts with ${baseBranch} itself` : null;
}

/** What the report says of the remote's base. */
export interface RemoteCheck {
  from: string;
  /** The files in which the result conflicts with it, where that counts against the team. */
  conflicts: string[] | null;
  /** Why the result is not known to merge with it, or why that is not mended. */
  caveat: string | null;
  /** What git said of a fetch that failed. */
  problem: string | undefined;
}

export async function checkRemote(db: Db, team: Team, local: string, result: string): Promise<RemoteCheck | null> {
  const { remote } = team.settings.watched ?? {};
  if (!remote) return null;
  const from = `${remote.name}/${team.baseBranch}`;
  const side = await remoteSide(team);
  const conflicts = side && (await meet(db, team, side, result)).conflicts;
  const why = side && conflicts && (await whyLeftAlone(team, local, side));
  const unchecked =
    remote.problem && `The work was not checked against ${from} as it is now, which could not be fetched.`;
  const caveat = unchecked || (why && `${why}, so drover has not brought it in.`);
  return { from, conflicts: why && !goesToRemote(team) ? null : conflicts, caveat, problem: remote.problem };
}
