import type { Environment } from '../../providers/provider.ts';
import type { Team } from '../../store/schema.ts';
import type { Replacement } from '../../store/tables/teams.ts';
import { contains, git, gitList, listCommits, sameFiles } from '../../system/git.ts';
import { forkPoint, mergeAnyway } from '../workspace/foreign.ts';
import { teamRef } from '../workspace/layout.ts';
import { joinHistories } from '../workspace/merge.ts';
import { listRebased, signWork, withOriginals } from '../workspace/signing.ts';
import { replacementsIn } from './rewritten.ts';
import type { Combination } from './survey.ts';

// The accepted work is never rewritten, since workers build on it. So where it stands on commits that the base has since
// replaced, what is merged or pushed is a copy that stands on their replacements, and ends in the same files.

/** A commit that contains `takenInWith` has none of the old files left. */
type Swap = Replacement & { takenInWith: string | undefined };

interface Copy {
  commit: string;
  /** It was made with no conflict. */
  isClean: boolean;
}

/** What to put on `base`, or push, for work that merges cleanly: `combined` itself, or a rebased or signed copy. */
export async function landable(team: Team, combination: Combination, env?: Environment): Promise<string> {
  const { base, work, combined } = combination;
  const swaps = combined === base ? [] : await listSwaps(team, combination);
  if (swaps.length === 0) return signWork(team, base, combined, env);
  let rebased = await rebase(team, combination, swaps);
  if (!rebased.isClean) {
    // What else came with a replacement may be in the way. Then it is merged only where the work itself took it in.
    const early: Swap[] = [];
    for (const swap of swaps) {
      const by = combination.tips.includes(swap.commit) ? await forkPoint(team.repo, swap.by, swap.commit) : swap.by;
      early.push({ ...swap, by });
    }
    const other = await rebase(team, combination, early);
    if (other.isClean) rebased = other;
  }
  const copy = await signWork(team, base, rebased.commit, env);
  await git(team.repo, ['update-ref', teamRef(team.name, `rebased/${copy}/${work}`), copy]);
  return copy;
}

/** Work that has landed as a copy comes first, since the copy has dealt with all that is under it. */
async function listSwaps(team: Team, { base, work, combined, dropped, tips, rebases }: Combination): Promise<Swap[]> {
  const swaps: Swap[] = (await listRebased(team, combined)).map((each) => ({ ...each, takenInWith: each.by }));
  const known = await replacementsIn(team, work);
  for (const commit of rebases ? tips : []) {
    const first = known.findIndex((each) => each.commit === commit);
    // Its replacement may have been replaced in turn.
    const by = first < 0 ? undefined : known.slice(first).find((each) => !dropped.includes(each.by))?.by;
    swaps.push({ commit, by: by ?? base, takenInWith: known[first]?.by });
  }
  return swaps;
}

/** Copies the commits that stand on a replaced one. The same arguments always give the same commit. */
async function rebase(team: Team, { base, combined }: Combination, swaps: readonly Swap[]): Promise<Copy> {
  const { repo } = team;
  let isClean = true;
  const copies = new Map([[await withOriginals(team, base), base]]);
  const under = new Map<string, Swap[]>();
  for (const swap of swaps) {
    for (const id of await listCommits(repo, [swap.commit, `^${swap.by}`, `^${base}`])) {
      if (copies.has(id)) continue;
      copies.set(id, swap.by);
      under.set(id, [swap]);
    }
  }
  for (const line of await listCommits(repo, [combined, `^${base}`], '--topo-order', '--reverse', '--parents')) {
    const [id = '', ...parents] = line.split(' ');
    if (copies.has(id) || !parents.some((parent) => (copies.get(parent) ?? parent) !== parent)) continue;
    const own = [...new Set(parents.flatMap((parent) => under.get(parent) ?? []))];
    under.set(id, own);
    const { commit: files, isClean: fits } = await swapFiles(repo, id, id === combined ? [] : own);
    isClean &&= fits;
    const moved = [...new Set(parents.map((parent) => copies.get(parent) ?? parent))];
    const needed = moved.length > 1 ? await gitList(repo, ['merge-base', '--independent', ...moved]) : moved;
    const left = moved.filter((parent) => needed.includes(parent));
    const [first = base] = left;
    const isIdleMerge = parents.length > 1 && left.length === 1 && (await sameFiles(repo, first, files));
    copies.set(id, isIdleMerge ? first : await copyCommit(repo, id, files, left));
  }
  return { commit: copies.get(combined) ?? combined, isClean };
}

/** The replacement wins a conflict, so that nothing it took out is in any copy. A later commit has the resolution. */
async function swapFiles(repo: string, id: string, swaps: readonly Swap[]): Promise<Copy> {
  let copy = { commit: id, isClean: true };
  for (const { commit, by, takenInWith } of swaps) {
    if (takenInWith && (await contains(repo, id, takenInWith))) continue;
    const merged = await mergeAnyway(repo, copy.commit, await joinHistories(repo, by, [commit], 'Trial'), 'theirs');
    copy = { commit: merged.commit, isClean: copy.isClean && merged.conflicts.length === 0 };
  }
  return copy;
}

/** It keeps the message, and the names and times of the author and committer. */
async function copyCommit(repo: string, id: string, files: string, parents: readonly string[]): Promise<string> {
  const format = '--format=format:author %an <%ae> %ad%ncommitter %cn <%ce> %cd%n%n%B';
  const rest = await git(repo, [
    'log',
    '-1',
    '--no-show-signature',
    '--encoding=UTF-8',
    '--date=raw',
    format,
    id,
    '--',
  ]);
  const tree = await git(repo, ['rev-parse', `${files}^{tree}`]);
  const input = `tree ${tree}\n${parents.map((parent) => `parent ${parent}\n`).join('')}${rest}\n`;
  return git(repo, ['hash-object', '-t', 'commit', '-w', '--stdin'], { input });
}
