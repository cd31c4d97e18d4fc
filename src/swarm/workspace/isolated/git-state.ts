import type { Team } from '../../../store/schema.ts';
import { contains, type Enclosed, git, gitList, resolveCommit, runScript } from '../../../system/git.ts';
import { listBorrowed } from './branches.ts';

/** What git can be stopped in the middle of, each named for its command. */
export type Operation = 'am' | 'rebase' | 'merge' | 'cherry-pick' | 'revert' | 'bisect';

export interface GitState {
  /** Null on a detached HEAD. */
  branch: string | null;
  operation: Operation | null;
  /** drover began to reset it and was cut off, so its files are partly the worker's and partly the accepted work's. */
  halfReset: boolean;
}

/** A commit that may be on no branch that drover follows. `label` says what holds it: `stash`, a branch's name, … */
export interface Tip {
  commit: string;
  label: string;
}

/** The label of the commit that a rebase or bisect set out from. */
export const ORIGIN = 'original';
/** The message of the stash entries that drover makes, after it has saved what they hold. */
export const OWN_STASH = 'Left by an earlier task';

const HALF_RESET = 'drover-resetting';

/** The file in the git folder that shows each operation. The first that exists counts. */
const SIGNS: Record<string, Operation> = {
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  'rebase-merge': 'rebase',
  MERGE_HEAD: 'merge',
  REVERT_HEAD: 'revert',
  CHERRY_PICK_HEAD: 'cherry-pick',
  sequencer: 'cherry-pick',
  BISECT_LOG: 'bisect',
};

const GIT_DIR = 'dir=$(git rev-parse --absolute-git-dir) || exit';

const READ_STATE = `${GIT_DIR}
echo "$(git branch --show-current)"
for file; do if test -e "$dir/$file"; then echo "$file"; fi; done`;

/** Prints "commit label" lines. A linked worktree's branches and stash belong to the repository that it is linked to. */
const LIST_TIPS = `${GIT_DIR}
from() {
  label=$1; shift
  for file; do test -f "$dir/$file" && echo "$(sed "s/\\$/^{commit} $label/" "$dir/$file")"; done
}
{
  from ${ORIGIN} rebase-merge/orig-head rebase-apply/orig-head BISECT_START
  if ! test -e "$dir/commondir"; then
    git for-each-ref --format='%(objectname)^{commit} %(refname:lstrip=2)' "$@"
    git reflog --no-show-signature --format=%gs | sed -n 's/^checkout: moving from \\([0-9a-f]\\{40,\\}\\) to .*/\\1 :head/p'
    git stash list --no-show-signature --format='%H %gs' | sed '/: ${OWN_STASH}$/d; s/ .*/ :stash/'
  fi
  # Last first, since it holds those before it.
  test -f "$dir/sequencer/todo" && sed -n 's/^pick \\([0-9a-f]*\\).*/\\1 :picked/p' "$dir/sequencer/todo" | sed '1!G;h;$!d'
  from :picked CHERRY_PICK_HEAD MERGE_HEAD
  from :stash rebase-merge/autostash rebase-apply/autostash MERGE_AUTOSTASH
} | git cat-file --batch-check='%(objectname) %(rest)'`;

const WRITE_PATCHES = `${GIT_DIR}
for file in "$dir"/rebase-apply/[0-9]*; do
  printf '100644 blob %s\\t%s\\n' "$(git hash-object -w --no-filters "$file")" "\${file##*/}"
done | git mktree`;

/** Each of these fails when there is nothing for it to end. None touches a file or a branch. */
const END_OPERATIONS = `for operation in am rebase cherry-pick revert; do git "$operation" --quit; done
git -c submodule.recurse=false bisect reset HEAD; true`;

export async function readState(place: Enclosed): Promise<GitState> {
  const [branch, ...found] = (await runScript(place, READ_STATE, [...Object.keys(SIGNS), HALF_RESET])).split('\n');
  return { branch: branch || null, operation: SIGNS[found[0] ?? ''] ?? null, halfReset: found.includes(HALF_RESET) };
}

/**
 * What `refs`, the stash and any operation under way hold, and the detached HEADs that were left behind. One of a kind
 * that there can be many of has its short id in its label.
 */
export async function listTips(place: Enclosed, refs: readonly string[]): Promise<Tip[]> {
  const lines = (await runScript(place, LIST_TIPS, refs)).matchAll(/^([0-9a-f]{40,}) (?!missing$)(:?)(.+)$/gm);
  return [...lines].map(([, commit = '', many, label = '']) => ({
    commit,
    label: many ? `${label}-${commit.slice(0, 7)}` : label,
  }));
}

/** The tips with a commit that none of `known` has, nor any remote or `refs`, which are options of `git rev-list`. */
export async function tipsBeyond(
  place: Enclosed,
  tips: readonly Tip[],
  known: readonly string[],
  refs: readonly string[] = [],
): Promise<Tip[]> {
  if (tips.every(({ commit }) => known.includes(commit))) return [];
  const input = [...tips.map(({ commit }) => commit), ...known.map((commit) => `^${commit}`), ''].join('\n');
  const args = ['rev-list', '--ignore-missing', '--stdin', '--not', '--remotes', ...refs];
  const beyond = new Set(await gitList(place, args, { input }));
  return tips.filter(({ commit }) => beyond.has(commit));
}

/** A tree of the patches that a stopped `git am` was given, which may exist nowhere else. */
export function writePatches(place: Enclosed): Promise<string> {
  return runScript(place, WRITE_PATCHES);
}

/** A merge is not ended here, but by the checkout or stash that follows. */
export async function endOperations(place: Enclosed): Promise<void> {
  await runScript(place, END_OPERATIONS);
}

export async function markHalfReset(place: Enclosed, halfReset: boolean): Promise<void> {
  await runScript(place, `${GIT_DIR}\n${halfReset ? 'touch' : 'rm -f'} "$dir/${HALF_RESET}"`);
}

/**
 * Why HEAD is not all of the worker's work, so that it must be neither synced nor handed in, and what to do; null if
 * it is. A merge is left to the caller.
 */
export async function findUnsettled(
  team: Team,
  place: Enclosed,
  { branch, operation }: GitState,
  own: string,
): Promise<{ why: string; remedy: string } | null> {
  if (operation === 'bisect') return { why: 'a bisect is under way.', remedy: 'End it with `git bisect reset`' };
  if (operation !== null && operation !== 'merge') {
    return {
      why: `a ${operation === 'am' ? '`git am`' : operation} is under way.`,
      remedy: `Finish it with \`git ${operation} --continue\`, or undo it with \`git ${operation} --abort\``,
    };
  }
  if (branch === own) return null;
  const head = await resolveCommit(place, 'HEAD');
  const drop = `If they are not wanted, run \`git switch -C ${own}\` instead`;
  const lacking = ['rev-list', '-1', '--ignore-missing', `refs/heads/${own}`, '^HEAD', `^${team.accepted}`, '--'];
  if ((await git(place, lacking)) !== '') {
    return {
      why: `your branch ${own} has commits that are not checked out.`,
      remedy: `Run \`git switch ${own}\`${head ? ` and \`git merge ${branch ?? head.slice(0, 12)}\`` : ''}. ${drop}`,
    };
  }
  if (branch !== null || head === null) return null;
  const tips = (await listTips(place, ['refs/heads'])).filter(({ label }) => !label.startsWith('stash-'));
  for (const { commit } of await tipsBeyond(place, tips, [head, team.accepted, ...(await listBorrowed(team))])) {
    if (!(await contains(place, commit, head))) continue;
    return {
      why: `HEAD is detached, and you have later commits, up to ${commit.slice(0, 12)}, that are not checked out.`,
      remedy: `Run \`git switch -C ${own} ${commit.slice(0, 12)}\`. ${drop}`,
    };
  }
  return null;
}
