import { revertedCommits } from '../../store/reverts.ts';
import type { Db, Team } from '../../store/schema.ts';
import type { Foreign } from '../../store/tables/checks.ts';
import type { Replacement } from '../../store/tables/teams.ts';
import { listTasks } from '../../store/tasks.ts';
import { contains, git, listCommits, resolveCommit } from '../../system/git.ts';
import { listSome, oneLine } from '../../system/text.ts';
import { currentBase } from '../workspace/foreign.ts';
import { withOriginals } from '../workspace/signing.ts';
import { parentsIn, readPatches, repeats } from './base/patches.ts';
import { findReworded, type Reworded, readSubjects } from './base/reworded.ts';

// An amend, a reset or a rebase takes commits off the base, and the team's work may still be built on them. That is
// mended by landing a copy of the work (`rebase.ts`). Where that will not do, a merge would bring back what was removed.

/** The base branch in one place: the person's own, or the remote's as it was fetched. */
export interface Side {
  /** What a person calls it. */
  from: string;
  ref: string;
  commit: string;
}

export interface RemovedCommit {
  id: string;
  subject: string;
  /** The files in which it changes something that the base no longer does. None if only its message lost a secret. */
  files: string[];
  /** Only for one that is replaced and not removed: the commit that keeps it in the work. */
  heldBy?: Pick<Foreign, 'commit' | 'from'> | undefined;
}

export interface Rewritten {
  /** The work's commits that were on the base, and no longer are. */
  dropped: string[];
  /** The newest of them, which lead to the rest. */
  tips: string[];
  removed: RemovedCommit[];
  /** The others, if someone else's commit stands on one. That must keep its id, so they would be in the history twice. */
  doubled: RemovedCommit[];
  /** Those whose message the base no longer has, and holds no known secret. */
  reworded: Reworded[];
  /** A rebased copy of the work can land, so that none of them comes back. */
  rebases: boolean;
}

const INTACT: Rewritten = { dropped: [], tips: [], removed: [], doubled: [], reworded: [], rebases: false };

/** `joined` is the side's tip with the originals of its signed copies. */
export async function findRewritten(db: Db, team: Team, side: Side, joined: string, work: string): Promise<Rewritten> {
  const { repo } = team;
  const base = side.commit;
  const former = await Promise.all((await formerTips(team, side, work)).map((tip) => withOriginals(team, tip)));
  if (former.length === 0) return INTACT;
  const gone = new Set(await listCommits(repo, [...former, `^${joined}`]));
  const dropped = (await listCommits(repo, [work, `^${joined}`])).filter((id) => gone.has(id));
  if (dropped.length === 0) return INTACT;
  const parents = new Set((await listCommits(repo, dropped, '--no-walk', '--parents')).flatMap(parentsIn));
  const tips = dropped.filter((id) => !parents.has(id));
  const newer = await listCommits(repo, [base, ...tips.map((tip) => `^${tip}`)]);
  const removed = await findRemoved(repo, base, tips, new Set(dropped), newer);
  const others = dropped.filter((id) => !removed.some((commit) => commit.id === id));
  const reworded = await findReworded(db, team, others, newer);
  removed.push(...reworded.flatMap(({ id, subject, secret }) => (secret ? { id, subject, files: [] } : [])));
  const heldBy = await findHolder(team, dropped, joined, work);
  const replaced = heldBy ? dropped.filter((id) => !removed.some((commit) => commit.id === id)) : [];
  const doubled = (await readSubjects(db, team, replaced)).map((commit) => ({ ...commit, files: [], heldBy }));
  const rebases = !heldBy && (await mayLeaveOut(db, team, removed, work));
  return { dropped, tips, removed, doubled, reworded: reworded.filter(({ secret }) => !secret), rebases };
}

/** A commit of someone else's that came into the work, and stands on a dropped one. */
async function findHolder(
  { repo, settings }: Team,
  dropped: readonly string[],
  joined: string,
  work: string,
): Promise<RemovedCommit['heldBy']> {
  for (const { commit, from } of settings.broughtIn ?? []) {
    if (dropped.includes(commit) || !(await contains(repo, work, commit))) continue;
    if ((await listCommits(repo, [commit, `^${joined}`])).some((id) => dropped.includes(id))) return { commit, from };
  }
  return undefined;
}

/** Whether the work is still wanted without what the team started from, or a commit of its own, is for the person to say. */
async function mayLeaveOut(db: Db, team: Team, removed: readonly RemovedCommit[], work: string): Promise<boolean> {
  const { repo, baseCommit } = team;
  const came = new Set(await listCommits(repo, [currentBase(team), `^${baseCommit}`]));
  const own = new Set([
    ...(await listTasks(db, team.name)).flatMap(({ commits }) => commits),
    ...revertedCommits(team),
  ]);
  if (removed.some(({ id }) => !came.has(id) || own.has(id))) return false;
  // The person may have picked or squashed a task's commits by hand, and what is taken out with those is the task.
  const ids = removed.map(({ id }) => id);
  const standing =
    ids.length > 0 ? (await listCommits(repo, [work, `^${baseCommit}`])).filter((id) => own.has(id)) : [];
  const [lost, made] = [await readPatches(repo, ids), await readPatches(repo, standing)];
  return !lost.some((patch) => made.some((each) => repeats(patch, each)));
}

/** The replacements that `work` has taken in, so that its files are no longer those of the commits that they replace. */
export async function replacementsIn({ repo, settings }: Team, work: string): Promise<Replacement[]> {
  const found: Replacement[] = [];
  for (const each of settings.replaced ?? []) if (await contains(repo, work, each.by)) found.push(each);
  return found;
}

/** The `tips` whose files the work still has. */
export async function notReplacedIn(team: Team, work: string, tips: readonly string[]): Promise<string[]> {
  const known = tips.length > 0 ? await replacementsIn(team, work) : [];
  return tips.filter((tip) => !known.some(({ commit }) => commit === tip));
}

export function describeRemoved({ id, subject, files, heldBy }: RemovedCommit): string {
  const what = heldBy
    ? `replaced, but ${heldBy.commit.slice(0, 10)} from ${heldBy.from} stands on the old history and must keep its id`
    : listSome(files) || 'a secret in its message';
  return `${id.slice(0, 10)} "${oneLine(subject, 80)}" (${what})`;
}

/** Where the base has stood since the team began, as far as it no longer leads there. */
async function formerTips(team: Team, { from, ref, commit: base }: Side, work: string): Promise<string[]> {
  const { repo, baseBranch, baseCommit, createdAt, settings } = team;
  // The branch is gone, or this host stands in for the person's.
  if (baseBranch === null || (await resolveCommit(repo, ref)) !== base) return [];
  const format = ['--no-show-signature', '--date=unix', '--format=%H %gd'];
  const log = [...(await git(repo, ['log', '--walk-reflogs', ...format, ref, '--'])).matchAll(/^(\w+) .*\{(\d+)\}$/gm)];
  // Whoever removes a key may also empty the reflog.
  const brought = settings.broughtIn?.flatMap((each) =>
    each.from === from && each.host === team.host ? each.commit : [],
  );
  const known = [...(from === baseBranch ? [baseCommit] : []), ...(brought ?? [])];
  const gone = new Set(await listCommits(repo, [...known, ...log.map(([, id = '']) => id), `^${base}`]));
  const tips = new Set(known.filter((id) => gone.has(id)));
  for (const [index, [, id = '', time]] of log.entries()) {
    if (!gone.has(id) || Number(time) < Math.floor(createdAt / 1000)) continue;
    // Whoever undoes a whole merge, and then asks for the same work again, wants it back.
    const undone = log[index - 1]?.[1] === log[index + 1]?.[1];
    if (!undone || !(await hadAllWork(team, id, work))) tips.add(id);
  }
  return [...tips];
}

/** Whether `tip` had the whole work as it is, or as it was when a person then took a task out. */
async function hadAllWork(team: Team, tip: string, work: string): Promise<boolean> {
  const joined = await withOriginals(team, tip);
  const has = (commit: string): Promise<boolean> => contains(team.repo, joined, commit);
  for (const { revert } of team.settings.reverted ?? [])
    if (revert && (await has(`${revert}^`)) && !(await has(revert))) return true;
  return has(work);
}

/** The dropped commits, oldest first, with a change that none of the base's newer commits makes. */
async function findRemoved(
  repo: string,
  base: string,
  tips: string[],
  dropped: Set<string>,
  newer: string[],
): Promise<RemovedCommit[]> {
  // git itself knows a commit that was only reworded or moved, which spares reading all that a pull has brought.
  const unmatched = new Set<string>();
  for (const tip of tips) {
    for (const id of await listCommits(repo, [`${base}...${tip}`], '--reverse', '--right-only', '--cherry-pick'))
      if (dropped.has(id)) unmatched.add(id);
  }
  if (unmatched.size === 0) return [];
  const made = new Set((await readPatches(repo, newer)).flatMap(({ changes }) => [...changes].flat(2)));
  return (await readPatches(repo, [...unmatched])).flatMap(({ id, subject, changes }) => {
    const files = [...changes].flatMap(([file, own]) => (own.every((change) => made.has(change)) ? [] : file));
    return files.length > 0 ? { id, subject, files } : [];
  });
}
