import type { Team } from '../../../store/schema.ts';
import { git, gitList, resolveCommit } from '../../../system/git.ts';
import { shellLine } from '../../../system/shell.ts';
import { plural } from '../../../system/text.ts';
import { readRefs } from '../../workspace/isolated/branches.ts';
import { teamRef } from '../../workspace/layout.ts';
import type { Standing } from './merged.ts';
import { AGAIN, type Reason, type Tally } from './tally.ts';

// What is under `refs/drover/TEAM/`. A ref that neither pattern names goes only if its own commit is merged.

/** Notes about commits that are other people's, or are in the accepted work. */
const NOTES = /^(borrowed\/|foreign\/|fetched$|signed\/|rebased\/|squashed\/|pushed-)/;
/** Steps on the way to the accepted work. */
const DRAFTS = /^(attempt-|commits\/|redo\/|kept\/[0-9a-f]{40,}$|result$|with-)/;

/** The team's refs by their last part, each with its commit. */
export async function listRefs({ repo, name }: Team): Promise<Map<string, string>> {
  const refs = await readRefs(repo, [teamRef(name, '')]);
  return new Map([...refs].map(([ref, { commit }]) => [ref.slice(teamRef(name, '').length), commit]));
}

/** Whether a draft of work that is merged can go. Where a task is unfinished, it may be the only copy of that. */
export async function isSpent({ repo }: Team, { settled, landed }: Standing, commit: string): Promise<boolean> {
  if (settled || (await gitList(repo, ['rev-list', '-1', commit, '--not', '--branches', '--'])).length === 0)
    return true;
  return landed.has(commit);
}

/** For a team whose accepted work is merged, and that has no clone left. */
export async function pruneRefs(
  team: Team,
  refs: ReadonlyMap<string, string>,
  standing: Standing,
  tally: Tally,
): Promise<void> {
  const [spent, drafts]: [string[], string[]] = [[], []];
  for (const [ref, commit] of refs) {
    // Only a person lets go of the last copy of a draft. `result` is none: it only joins the work with the base.
    const settled = standing.settled && (!tally.unasked || ref === 'result');
    if (NOTES.test(ref)) spent.push(ref);
    else if (DRAFTS.test(ref)) ((await isSpent(team, { ...standing, settled }, commit)) ? spent : drafts).push(ref);
    else if (!(await hasUntracked(team, ref, commit)) && (await standing.landed.hasResult(commit))) spent.push(ref);
    else {
      const why = ref.startsWith('checkout')
        ? 'it has what you had not committed when the team began, and no base has that'
        : 'it has commits that are not merged';
      const full = teamRef(team.name, ref);
      tally.keep('refs', full, { why, command: shellLine(['git', '-C', team.repo, 'update-ref', '-d', full]) });
    }
  }
  if (drafts.length > 0)
    tally.keep('refs', describeRefs(team, drafts), {
      why: 'they may hold work of an unfinished task',
      command: deleteCommand(team, drafts),
    });
  await deleteRefs(team, refs, spent, tally);
}

/** A stash has its untracked files in a third parent, which no comparison of its own files sees. */
async function hasUntracked({ repo }: Team, ref: string, commit: string): Promise<boolean> {
  return /^checkout.*-stash-/.test(ref) && (await resolveCommit(repo, `${commit}^3`)) !== null;
}

/** In one transaction, which fails if any of them has moved. */
export async function deleteRefs(
  team: Team,
  refs: ReadonlyMap<string, string>,
  names: readonly string[],
  tally: Tally,
): Promise<void> {
  if (names.length === 0) return;
  const input = names.map((ref) => `delete ${teamRef(team.name, ref)} ${refs.get(ref)}\n`).join('');
  await tally.remove('refs', describeRefs(team, names), () => git(team.repo, ['update-ref', '--stdin'], { input }));
}

export function keepRefs(
  team: Team,
  refs: ReadonlyMap<string, string>,
  reason: Partial<Reason> & { why: string },
  tally: Tally,
): void {
  if (refs.size > 0) tally.keep('refs', describeRefs(team, [...refs.keys()]), { command: AGAIN, ...reason });
}

/** For these refs of the team's, or with `['']` for all. */
export function deleteCommand({ repo, name }: Team, refs: readonly string[]): string {
  const list = ['for-each-ref', '--format=delete %(refname)', ...refs.map((ref) => teamRef(name, ref))];
  return `${shellLine(['git', '-C', repo, ...list])} | ${shellLine(['git', '-C', repo, 'update-ref', '--stdin'])}`;
}

function describeRefs({ name }: Team, refs: readonly string[]): string {
  return `${plural(refs.length, 'ref')} of ${teamRef(name, '*')}`;
}
