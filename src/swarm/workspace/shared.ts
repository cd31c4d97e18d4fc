import type { Context } from '../../agents/context.ts';
import type { Task } from '../../store/schema.ts';
import { listAttempts, listTasks } from '../../store/tasks.ts';
import { currentBranch, git, uncommittedFiles } from '../../system/git.ts';
import { commitsBetween } from '../merge.ts';
import type { Assignment } from '../scope.ts';
import { checkClaim, refusal } from './claim.ts';
import { NOTHING_SAVED, type Work, type Workspace } from './contract.ts';

const nothingToDo = async (): Promise<void> => {};

/** All work in the owner's checkout and commit to the base. An edit there could be anyone's, so none is saved or reset. */
export const shared: Workspace = {
  isolated: false,
  locate: (_home, { repo }) => ({ kind: 'checkout', root: repo, repo }),
  findObstacle: async () => null,
  prepare: async () => [],
  make: nothingToDo,
  discard: nothingToDo,
  discardUnused: nothingToDo,
  head: (_ctx, { repo }) => git(repo, ['rev-parse', 'HEAD']),
  bringIn: async () => ({ merged: false }),
  takeOut,
  workSoFar: async () => ({ commit: null, files: [] }),
  save: async () => NOTHING_SAVED,
  reset: nothingToDo,
  publish: nothingToDo,
  list: async () => ({ workers: [], saved: [], worktrees: [] }),
  async uncommitted(_ctx, { repo }) {
    const files = await uncommittedFiles(repo);
    return files.length > 0 ? [{ path: repo, files }] : [];
  },
};

/** On a shared branch, a task's commits are those that the reflog gives to each of its workers while they had it. */
async function takeOut(ctx: Context, { team, attempt }: Assignment, noChanges: boolean): Promise<Work> {
  const [tasks, history] = [await listTasks(ctx.db, team.name), await listAttempts(ctx.db, team.name)];
  const branch = await currentBranch(team.repo);
  if (branch !== team.baseBranch) {
    throw refusal(
      `the checkout is on ${branch ?? 'no branch'}, and the team works on ${team.baseBranch}.`,
      'Do not switch it yourself. Run: drover task block --reason "the checkout has left the base branch"',
    );
  }
  // Read before the reflog, or a commit that another worker makes meanwhile would seem to have no maker.
  const head = await git(team.repo, ['rev-parse', 'HEAD']);
  const makers = new Map<string, string>();
  // Newest first, so the entry that made a commit is the one that stays.
  for (const line of (await git(team.repo, ['reflog', '--format=%H %gs', 'HEAD'])).split('\n')) {
    const [commit = '', action = ''] = line.split(/[ :]/);
    makers.set(commit, action);
  }
  const claimed = new Set(tasks.flatMap(({ commits }) => commits));
  const begun = history.filter(({ startCommit }) => startCommit !== null);
  const [own, disputed] = [new Set<string>(), new Set<string>()];
  for (const each of begun.filter(({ task }) => task === attempt.task)) {
    const next = begun.find(({ agent, id }) => agent === each.agent && id > each.id);
    for (const commit of await commitsBetween(team.repo, each.startCommit ?? head, next?.startCommit ?? head)) {
      const maker = makers.get(commit) ?? '';
      // A program that hides variables from its shell leaves no name in the reflog.
      const unsigned = each.id === attempt.id && !noChanges && !maker.startsWith(`${team.name}-`);
      if (!claimed.has(commit) && (maker === each.agent || unsigned)) own.add(commit);
      else if (unsigned && isSpare(commit, tasks)) disputed.add(commit);
    }
  }
  const counted = own.size > 0 ? own : disputed;
  const commits = (await commitsBetween(team.repo, team.baseCommit, head)).filter((commit) => counted.has(commit));
  return checkClaim(commits.at(-1) ?? null, commits, noChanges);
}

/**
 * The first task to be handed in takes every unsigned commit made meanwhile, another worker's too. They may count
 * again, but never for more tasks than there are commits.
 */
function isSpare(commit: string, tasks: readonly Task[]): boolean {
  const holders = tasks.filter(({ commits }) => commits.includes(commit));
  return holders.some(({ commits }) => commits.length > holders.length);
}
