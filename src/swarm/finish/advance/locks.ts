import { constants, copyFileSync, existsSync, linkSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { waitFor } from '../../../system/clock.ts';
import { DroverError, hasCode, nullOn } from '../../../system/errors.ts';
import { readIfExists, writeWhole } from '../../../system/files.ts';
import type { RunResult } from '../../../system/run.ts';
import type { Checkout, Move } from './move.ts';

// git's locks do not say whose they are. One is removed only if its content, or its time, shows that a move left it.

/** An editor's `git status` holds a lock for a moment. */
const PATIENCE_MS = 1000;
/** How long git may take from its start to locking a ref. */
const STARTUP_MS = 2000;

/** Takes git's own lock on the index, and signs it. */
export async function lockIndex(move: Move, checkout: Checkout): Promise<void> {
  const path = indexLock(checkout);
  const signed = join(move.dir, 'lock');
  writeWhole(signed, signature(move));
  const take = (): boolean => nullOn(['EEXIST'], () => linkOrCopy(signed, path)) !== null;
  if (await waitFor(take, PATIENCE_MS)) return;
  throw new DroverError(
    'refused',
    `another git holds ${path}.`,
    'Let it finish. If no git is running, delete that file.',
  );
}

export function holdsIndex(move: Move, checkout: Checkout): boolean {
  return readIfExists(indexLock(checkout)) === signature(move);
}

export function unlockIndex(move: Move): void {
  if (move.checkout && holdsIndex(move, move.checkout)) rmSync(indexLock(move.checkout));
}

/** Runs the git that moves the branch, with a note that stays if it is killed. */
export async function lockingRefs(move: Move, run: () => Promise<RunResult>): Promise<RunResult> {
  writeFileSync(refsNote(move), '');
  const result = await run();
  if (result.status !== null) rmSync(refsNote(move));
  return result;
}

/** Removes the locks of that git, which must have ended. */
export async function unlockRefs(move: Move): Promise<void> {
  const since = statSync(refsNote(move), { throwIfNoEntry: false })?.mtimeMs;
  if (since === undefined) return;
  const expected = new Map([[join(dirname(move.dir), `refs/heads/${move.branch}.lock`), move.to]]);
  if (move.checkout)
    expected
      .set(join(move.checkout.gitDir, 'ORIG_HEAD.lock'), move.from)
      .set(join(move.checkout.gitDir, 'HEAD.lock'), '');
  await waitFor(() => ![...expected.keys()].some((path) => existsSync(path)), PATIENCE_MS);
  const locks = [...expected].flatMap(([path, ours]) => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats ? { path, ours, content: readIfExists(path)?.trim(), delay: stats.mtimeMs - since } : [];
  });
  if (locks.some(({ content, ours }) => content && content !== ours)) return;
  const signed = locks.some(({ content }) => content === move.to);
  for (const { path, delay } of locks) if (delay >= 0 && (signed || delay < STARTUP_MS)) rmSync(path, { force: true });
  rmSync(refsNote(move));
}

/** A link is never there without its content, whenever this process is killed. exFAT and some shares have no links. */
function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (!hasCode(error, 'EPERM', 'ENOTSUP', 'EXDEV')) throw error;
    copyFileSync(from, to, constants.COPYFILE_EXCL);
  }
}

function indexLock({ gitDir }: Checkout): string {
  return join(gitDir, 'index.lock');
}

function signature({ team, id }: Move): string {
  return `Held by merge ${id}. If that was killed, run: drover swarm merge-worktrees ${team}\n`;
}

function refsNote({ dir }: Move): string {
  return join(dir, 'locking-refs');
}
