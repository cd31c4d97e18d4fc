import { join } from 'node:path';
import type { Team } from '../../../store/schema.ts';
import { contains, type Enclosed, git, resolveCommit } from '../../../system/git.ts';
import { present } from '../../../system/text.ts';
import type { Seen } from '../contract.ts';
import { commitTree, trialMerge } from '../merge.ts';
import { changedFiles, listNested, type Nested } from '../nested.ts';
import { commitOverlooked } from '../overlooked.ts';
import { copyOut } from '../place.ts';
import { writeTrees } from '../write-tree.ts';
import { listBorrowed, publishBranch } from './branches.ts';
import { type GitState, listTips, ORIGIN, readState, type Tip, tipsBeyond, writePatches } from './git-state.ts';
import { listWorkersOverlooked } from './ignored.ts';

/** All that a clone holds beyond the accepted work, as commits in the owner's repository. */
export interface Snapshot {
  /** The work for the next worker to go on from, committed or not; null if there is none. */
  commit: string | null;
  /** The files that are not committed. */
  files: string[];
  /** Everything else that the worker made. Some may be in `commit` too. */
  others: Tip[];
  /** The clone is on its branch, with nothing that would go into another task's work. */
  tidy: boolean;
  seen: Seen;
}

/** The clone's branch, index and files stay as they are. */
export async function snapshotWork(team: Team, place: Enclosed, branch: string, message: string): Promise<Snapshot> {
  const [state, nested, borrowed] = await Promise.all([readState(place), listNested(place), listBorrowed(team)]);
  const known = [team.accepted, ...borrowed];
  // In this order, or files that are committed in between would be in neither.
  const files = await changedFiles(place, nested);
  const { head, tip } = await publishBranch(team, place, branch);
  const [[current = head, loose], held] = await Promise.all([
    commitLoose(place, state, head, files.length > 0, message),
    listTips(place, ['refs/heads', 'refs/tags']),
  ]);
  const seen = { head, tip, files: new Map([[place.dir, holdersOfFiles(current, loose)]]) };
  const tips = [{ commit: current, label: 'head' }, ...loose, ...held];
  const made = await tipsBeyond(place, tips, known);
  await copyTips(team, place, made);

  // Files in the middle of a rebase or a reset are a step on the way from the branch, and no addition to it.
  const adds = state.operation === 'rebase' || state.halfReset ? [] : [current];
  // The branch was saved before a reset began. A commit made since may lack the worker's files, so it goes beside that.
  const addsNothing = state.halfReset || tip === team.accepted || (await contains(team.repo, team.accepted, tip));
  let commit = addsNothing ? null : tip;
  const others: Tip[] = [];
  for (const each of made) {
    const wanted = each.label === ORIGIN || adds.includes(each.commit);
    const joined: string | false | null =
      wanted && (commit ? (await trialMerge(team.repo, commit, each.commit, message)).commit : each.commit);
    if (joined) commit = joined;
    else others.push(each);
  }

  const inner = await snapshotNested(team, nested, files, known, message, seen);
  const atRest = state.branch === branch && state.operation === null && !state.halfReset;
  const tidy = atRest && commit === null && files.length === 0;
  return { commit, files, others: [...others, ...inner], tidy, seen };
}

function holdersOfFiles(current: string | null, loose: readonly Tip[]): string[] {
  return present([current, loose.find(({ label }) => label === 'overlooked')?.commit]);
}

/** The work in submodules and other nested repositories, at any depth, in their own histories. It adds to `seen`. */
async function snapshotNested(
  team: Team,
  nested: readonly Nested[],
  changed: readonly string[],
  known: readonly string[],
  message: string,
  seen: Seen,
  folder = '',
): Promise<Tip[]> {
  const found: Tip[] = [];
  for (const { path, place, tracked } of nested) {
    const [state, deeper, head] = await Promise.all([
      readState(place),
      listNested(place),
      resolveCommit(place, 'HEAD'),
    ]);
    const files = !tracked || changed.includes(path) ? await changedFiles(place, deeper) : [];
    const [current = head, loose] = await commitLoose(place, state, head, files.length > 0, message);
    seen.files.set(place.dir, holdersOfFiles(current, loose));
    const tips = [...(current ? [{ commit: current, label: '' }] : []), ...loose];
    // drover marks each commit that it checks a submodule out at.
    const marks = ['--exclude=refs/drover/*/*', '--glob=refs/drover'];
    const own = await tipsBeyond(place, [...tips, ...(await listTips(place, ['refs/heads']))], known, marks);
    const whole = await withoutShallowHistory(place, own, message);
    await copyTips(team, place, whole);
    found.push(
      ...whole.map(({ commit, label }) => ({ commit, label: `in-${join(folder, path)}-${label}` })),
      ...(await snapshotNested(team, deeper, files, known, message, seen, join(folder, path))),
    );
  }
  return found;
}

/** Commits what is in no commit: the files, if they differ from `head`, and apart from them what would not fit in there. */
async function commitLoose(
  place: Enclosed,
  { operation, halfReset }: GitState,
  head: string | null,
  hasChanges: boolean,
  message: string,
): Promise<[files: string | undefined, others: Tip[]]> {
  const others: Tip[] = [];
  if (operation === 'am')
    others.push({ commit: await commitTree(place, await writePatches(place), [], message), label: 'patches' });
  // They were meant to stay out of commits, so they must not reach the next worker's.
  const overlooked = await listWorkersOverlooked(place);
  if (overlooked.length > 0) others.push({ commit: await commitOverlooked(place, overlooked), label: 'overlooked' });
  if (!hasChanges) return [undefined, others];
  const { files, staged } = await writeTrees(place, ({ original }) => original);
  const merged = operation === 'merge' ? await resolveCommit(place, 'MERGE_HEAD') : null;
  const parents = [head, merged].filter((parent) => parent !== null);
  const stagedThenEdited = /^[AMR][MD] /m;
  if (
    staged &&
    !halfReset &&
    stagedThenEdited.test(await git(place, ['status', '--porcelain', '-uno', '--ignore-submodules=all']))
  )
    others.push({ commit: await commitTree(place, staged, parents, message), label: 'staged' });
  const same = head !== null && merged === null && files === (await git(place, ['rev-parse', `${head}^{tree}`]));
  return [same ? undefined : await commitTree(place, files, parents, message), others];
}

/** The owner's repository can take no commit without its parents, so of a shallow one it gets the files alone. */
async function withoutShallowHistory(place: Enclosed, tips: Tip[], message: string): Promise<Tip[]> {
  if (tips.length === 0 || (await git(place, ['rev-parse', '--is-shallow-repository'])) !== 'true') return tips;
  const rootless: Tip[] = [];
  for (const { commit, label } of tips)
    rootless.push({ commit: await commitTree(place, `${commit}^{tree}`, [], message), label });
  return rootless;
}

async function copyTips(team: Team, place: Enclosed, tips: readonly Tip[]): Promise<void> {
  if (tips.length > 0) await copyOut(team, place, [...new Set(tips.map(({ commit }) => commit))]);
}
