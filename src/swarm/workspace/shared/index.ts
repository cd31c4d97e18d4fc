import type { Context } from '../../../agents/context.ts';
import { lastRevert, revertedCommits } from '../../../store/reverts.ts';
import { findNextBegun, listAttempts, listClaimedCommits } from '../../../store/tasks.ts';
import { DroverError } from '../../../system/errors.ts';
import { currentBranch, git, resolveCommit, runAt, uncommittedFiles } from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';
import { AGAIN, checkClaim, refusal } from '../claim.ts';
import { type Assignment, type BroughtIn, NOTHING_SAVED, type Work, type Workspace } from '../contract.ts';
import { teamRef } from '../layout.ts';
import { commitsBetween } from '../merge.ts';
import { copyCheckout, noteErased, restoreCommand } from './checkout-copy.ts';

const nothingToDo = async (): Promise<void> => {};

/** All work in the owner's checkout and commit to the base. An edit there could be anyone's, so none is a task's, or is reset. */
export const shared: Workspace = {
  isolated: false,
  rule: ({ baseBranch }) =>
    `You share this checkout and the branch ${baseBranch} with other workers. Stage and commit only the files that you changed, by name. Never reset, stash or revert their work, and never switch branch.`,
  wording: (team) => ({
    place: `all in ${team.repo}, on`,
    uncommitted: `Workers share that checkout with them, so drover saves a copy first. To get one back: ${restoreCommand(team)}`,
    merged: 'The workers committed to that branch.',
  }),
  locate: (_home, { repo }) => ({ kind: 'checkout', root: repo, repo }),
  findObstacle: async () => null,
  prepare: copyCheckout,
  make: nothingToDo,
  discard: nothingToDo,
  discardUnused: nothingToDo,
  head: (_ctx, { repo }) => git(repo, ['rev-parse', 'HEAD']),
  canGoOn: async () => true,
  bringIn,
  takeOut,
  workSoFar: async () => ({ commit: null, files: [] }),
  save: async () => NOTHING_SAVED,
  reset: async () => null,
  share: nothingToDo,
  gather: nothingToDo,
  rename: nothingToDo,
  // Not while the team is at work, when a commit's hook may have stashed the files for a moment.
  publish: async (ctx, team, since) => (since === undefined ? noteErased(ctx, team) : undefined),
  list: async () => ({ workers: [], saved: [], worktrees: [] }),
  async uncommitted(_ctx, { repo }) {
    const files = await uncommittedFiles(repo);
    return files.length > 0 ? [{ path: repo, files }] : [];
  },
};

/** A redo gets its earlier work back once, as edits: a commit would put it on the owner's branch as it was. */
async function bringIn(_ctx: Context, { team, task }: Assignment): Promise<BroughtIn> {
  const restore = lastRevert(team, task.id)?.restore;
  const given = teamRef(team.name, `redo/${restore}-given`);
  if (!restore || (await resolveCommit(team.repo, given))) return { merged: false };
  const script = 'git diff-tree -p --binary "$0^" "$0" | git apply --whitespace=nowarn';
  const { status, stderr } = await runAt({ dir: team.repo, enclosure: null }, script, [restore]);
  await git(team.repo, ['update-ref', given, restore]);
  if (status === 0) return { merged: true };
  const why = `your earlier work no longer fits, and was not put back: ${oneLine(stderr, 300)}`;
  throw new DroverError('refused', why, `Make its changes yourself. See them: git show ${restore}`);
}

/** On a shared branch, a task's commits are those that the reflog gives to each of its workers while they had it. */
async function takeOut(ctx: Context, { team, attempt }: Assignment, noChanges: boolean): Promise<Work> {
  const attempts = await listAttempts(ctx.db, team.name, [attempt.task]);
  const branch = await currentBranch(team.repo);
  if (branch !== team.baseBranch) {
    throw refusal(
      `the checkout is on ${branch ?? 'no branch'}, and the team works on ${team.baseBranch}.`,
      'Do not switch it yourself. Run: drover task block --reason "the checkout has left the base branch"',
    );
  }
  // Read before the reflog, or a commit that another worker makes meanwhile would seem to have no maker.
  const head = await git(team.repo, ['rev-parse', 'HEAD']);
  const makers = await readMakers(team.repo);
  const claimed = new Set([...(await listClaimedCommits(ctx.db, team.name)), ...revertedCommits(team)]);
  const own = new Set<string>();
  let unnamed = false;
  for (const each of attempts.filter(({ startCommit }) => startCommit !== null)) {
    const next = await findNextBegun(ctx.db, each);
    for (const commit of await commitsBetween(team.repo, each.startCommit ?? head, next?.startCommit ?? head)) {
      const maker = makers.get(commit) ?? '';
      if (maker === each.agent && !claimed.has(commit)) own.add(commit);
      unnamed ||= !maker.startsWith(`${team.name}-`);
    }
  }
  const commits = (await commitsBetween(team.repo, team.baseCommit, head)).filter((commit) => own.has(commit));
  // Such a commit may be the owner's, or that of a program which hides variables from its shell.
  if (commits.length === 0 && unnamed && !noChanges) {
    throw refusal(
      'you have committed nothing for it, as far as drover can tell. The branch has new commits, but none is known to be yours.',
      `Do the work and commit it with plain \`git commit\`, then ${AGAIN}`,
      'If you have committed it some other way, or it needs no change, run: drover task done --no-changes --summary "which commits are yours, or why none is needed"',
    );
  }
  return checkClaim(commits.at(-1) ?? null, commits, noChanges);
}

/**
 * Who made each commit on a shared branch. git starts a reflog entry with a member's name, which drover puts in its
 * `GIT_REFLOG_ACTION`, and any other with a word such as `commit`. One that was only pulled in has no maker.
 */
async function readMakers(repo: string): Promise<Map<string, string>> {
  const log = await git(repo, ['reflog', '--no-show-signature', '--format=%H%x00%gs%x00%at %ae%x00%s', 'HEAD']);
  const [makers, originals] = [new Map<string, string>(), new Map<string, string>()];
  for (const line of log.split('\n').reverse()) {
    const [commit = '', entry = '', author, subject = ''] = line.split('\0');
    const [, name = '', step = '', said] = /^([^ :]+)(.*?): (.*)$/s.exec(entry) ?? [];
    // A rebase copies everybody's commits under the name of whoever runs it.
    const copied = /\((pick|continue|finish)\)$/.test(step);
    // An entry that makes a commit quotes its first line, unlike one that only moves HEAD there.
    const made = said !== undefined && oneLine(subject).startsWith(oneLine(said));
    if (makers.has(commit) || !(made || copied)) continue;
    const identity = `${author} ${subject}`;
    const maker = copied ? (originals.get(identity) ?? '') : name;
    makers.set(commit, maker);
    originals.set(identity, maker);
  }
  return makers;
}
