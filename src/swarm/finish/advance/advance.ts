import { existsSync } from 'node:fs';
import type { Team } from '../../../store/schema.ts';
import { LAUNCH_MARK } from '../../../system/environment.ts';
import { DroverError, describeError } from '../../../system/errors.ts';
import { contains, git, NO_HOOKS, resolveCommit, tryGit } from '../../../system/git.ts';
import { endProcesses, findOwned } from '../../../system/processes.ts';
import { listCheckouts } from '../../workspace/isolated/inventory.ts';
import { prepareCheckout, refuseIfDirty, restoreCheckout, switchCheckout, tidyCheckout } from './checkout.ts';
import { lockingRefs, unlockIndex, unlockRefs } from './locks.ts';
import { beginMove, type Checkout, claimMoves, endMove, type Move, markOf } from './move.ts';

// A fast-forward that survives a full disk or a kill, which `git merge` does not. The branch moves last: a move that got
// so far is finished, and any other is undone.

export type Outcome = 'finished' | 'undone';

/** The move is neither finished nor undone, and the next run will try again. */
export class CutShort extends DroverError {
  constructor({ team, branch }: Move, cause: unknown) {
    super(
      cause instanceof DroverError ? cause.kind : 'failed',
      `the merge into ${branch} was cut short, and is not yet finished or undone: ${describeError(cause)}`,
      `When that is mended, this puts it right: drover swarm merge-worktrees ${team}`,
    );
  }
}

const INTERRUPTS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const GRACE_MS = 2000;

/** Moves the branch, with its checkout, if it is still at `from`. Any error but `CutShort` means that nothing has changed. */
export async function advance(team: Team, branch: string, from: string, to: string): Promise<void> {
  const { name, repo, settings } = team;
  const checkout = await findCleanCheckout(repo, branch, to);
  // By the time it runs, a hook such as post-merge may be a file that a worker wrote.
  const hooks = settings.member.permissions !== 'sandbox';
  const move = await beginMove({ team: name, repo, branch, from, to, checkout, hooks });
  const carryOn = (): void => {};
  let failure: unknown;
  try {
    const swaps = checkout ? await prepareCheckout(move, checkout) : [];
    // The rest takes a moment, so only a second Ctrl-C stops it.
    for (const signal of INTERRUPTS) process.once(signal, carryOn);
    if (checkout) await switchCheckout(move, checkout, swaps);
    await moveBranch(move);
  } catch (error) {
    failure = error;
  }
  const outcome = await settle(move).finally(() => {
    for (const signal of INTERRUPTS) process.off(signal, carryOn);
  });
  if (outcome === 'undone')
    throw failure ?? new DroverError('refused', `${branch} changed meanwhile.`, 'Run this again.');
  await runPostMerge(move);
}

/** Where the branch is checked out; null if nowhere. It refuses uncommitted work there, as `refuseIfDirty` does. */
export async function findCleanCheckout(repo: string, branch: string, to?: string): Promise<Checkout | null> {
  const path = (await listCheckouts(repo)).find((each) => each.branch === branch)?.path;
  if (path === undefined) return null;
  const checkout = { path, gitDir: await git(path, ['rev-parse', '--absolute-git-dir']) };
  await refuseIfDirty(checkout, to);
  return checkout;
}

/** Finishes or undoes each merge into this repository that was cut short. */
export async function recoverMoves(repo: string): Promise<{ move: Move; outcome: Outcome }[]> {
  const settled: { move: Move; outcome: Outcome }[] = [];
  for (const move of await claimMoves(repo)) {
    await endProcesses(() => findOwned(null, markOf(move)[LAUNCH_MARK]), GRACE_MS);
    const outcome = await settle(move);
    if (outcome === 'finished') await runPostMerge(move);
    settled.push({ move, outcome });
  }
  return settled;
}

async function moveBranch(move: Move): Promise<void> {
  const { team, repo, branch, from, to, checkout } = move;
  const ref = `refs/heads/${branch}`;
  if (((await resolveCommit(repo, ref)) ?? '') !== from)
    throw new DroverError('refused', `${branch} changed meanwhile.`, 'Run this again.');
  const env = markOf(move);
  const update = [...hookOptions(move), 'update-ref', '-m', `merge ${team}: Fast-forward`, '--stdin'];
  const result = await lockingRefs(move, () =>
    checkout
      ? tryGit(checkout.path, update, { env, input: `update ${ref} ${to} ${from}\nupdate ORIG_HEAD ${from}\n` })
      : // Unlike update-ref, it refuses a branch that is being rebased.
        tryGit(repo, ['fetch', '--no-write-fetch-head', '--no-tags', '--no-auto-gc', '.', `${to}:${ref}`], { env }),
  );
  if (result.status === 0) return;
  const broken =
    result.status === null || /No space left|quota|couldn't write|unable to (append|write)/.test(result.stderr);
  throw new DroverError(broken ? 'failed' : 'refused', `git did not move ${branch}:`, result.stderr.trim());
}

async function settle(move: Move): Promise<Outcome> {
  try {
    await unlockRefs(move);
    const tip = await resolveCommit(move.repo, `refs/heads/${move.branch}`);
    const finished =
      tip !== null && (await resolveCommit(move.repo, move.to)) !== null && (await contains(move.repo, tip, move.to));
    if (move.checkout && existsSync(move.checkout.path)) {
      if (finished) tidyCheckout(move, move.checkout);
      else await restoreCheckout(move, move.checkout);
    }
    unlockIndex(move);
    await endMove(move);
    return finished ? 'finished' : 'undone';
  } catch (error) {
    unlockIndex(move);
    throw new CutShort(move, error);
  }
}

/** As after `git merge`, it cannot change the outcome. */
async function runPostMerge(move: Move): Promise<void> {
  const hook = ['hook', 'run', '--ignore-missing', 'post-merge', '--', '0'];
  if (move.checkout) await tryGit(move.checkout.path, [...hookOptions(move), ...hook]);
}

/** Never empty, since `tryGit` turns hooks off for a command line that starts with `update-ref`. */
function hookOptions({ hooks }: Move): string[] {
  return !hooks ? NO_HOOKS : ['--no-pager'];
}
