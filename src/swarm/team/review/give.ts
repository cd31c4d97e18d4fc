import { mkdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import type { Context } from '../../../agents/context.ts';
import { requestLaunch } from '../../../agents/state.ts';
import { findAgent } from '../../../store/agents.ts';
import type { NewEntry } from '../../../store/journal.ts';
import { addMessage, pendingMessages, updateMessages, WATCHDOG } from '../../../store/messages.ts';
import { redact } from '../../../store/redaction.ts';
import { type AwaitedReview, awaitedReviews, isGiven, REVIEW_TRIES } from '../../../store/reviews.ts';
import type { Agent, Attempt, Db, Team } from '../../../store/schema.ts';
import { updateTask } from '../../../store/tasks.ts';
import { atomically } from '../../../store/transaction.ts';
import { git, runScript } from '../../../system/git.ts';
import { REVIEW_FILES, type ReviewedChange, reviewBrief } from '../../tasks/review-prompts.ts';
import { startOfWork } from '../../workspace/foreign.ts';
import { workspaceOf } from '../../workspace/index.ts';
import { makeClone, removeClone } from '../../workspace/isolated/clone.ts';
import { reviewPath } from '../../workspace/layout.ts';

/** A longer diff is only in its file, which the brief then says. */
const MAX_QUOTED_BYTES = 48_000;

/** A program takes these for its user's word when it reads a file near them, and the worker may have written them. */
const INSTRUCTIONS = ['claude.md', 'claude.local.md', 'agents.md', 'agents.override.md', 'gemini.md'];

/** Sets a hand-in out in the reviewer's folder, and starts it on that in a new conversation. False if that is not due. */
export async function giveReview(ctx: Context, team: Team, attempt: Attempt, reviewer: Agent): Promise<boolean> {
  const due = await dueReview(ctx.db, attempt);
  if (!due) return false;
  const { task, review } = due;
  const brief = reviewBrief(team, task, review, await setOut(ctx, team, due));
  const text = await redact(ctx.db, { team: team.name }, brief);
  return atomically(ctx.db, async (tx) => {
    const current = await findAgent(tx, reviewer.name);
    if (current?.wanted !== 'running' || !(await dueReview(tx, attempt))) return false;
    // The new generation fences the last conversation, so that no late verdict of that one counts for this hand-in.
    const entry: NewEntry = { event: 'fresh-context', text: `a new conversation to review task ${task.id}` };
    await requestLaunch(tx, current, entry, { conversation: null });
    const stale = (await pendingMessages(tx, current.name)).filter(({ sender }) => sender === WATCHDOG);
    await updateMessages(tx, stale, ['queued', 'unconfirmed'], { status: 'withdrawn', typing: null });
    await addMessage(tx, current, { sender: WATCHDOG, type: 'task', text, attempt: attempt.id });
    await updateTask(tx, team.name, task.id, { review: { ...review, givenAt: Date.now() } });
    return true;
  });
}

/** That very hand-in, if it has a try left and the reviewer has no other. */
async function dueReview(db: Db, { team, id, rejections }: Attempt): Promise<AwaitedReview | undefined> {
  const awaited = await awaitedReviews(db, team);
  const due = awaited.find(({ attempt }) => attempt.id === id && attempt.rejections === rejections);
  return due && due.review.failures.length < REVIEW_TRIES && !awaited.some(isGiven) ? due : undefined;
}

/**
 * The code goes below the folder that the reviewer starts in, and not at its top. From there its program would load the
 * commit's own hooks and servers, which could then give the verdict.
 */
async function setOut(ctx: Context, team: Team, { task, review }: AwaitedReview): Promise<ReviewedChange> {
  await workspaceOf(team).gather(ctx, { ...team, accepted: review.onto }, task);
  await clearReviewFolder(ctx, team);
  mkdirSync(reviewPath(ctx.home, team), { recursive: true, mode: 0o700 });
  const place = await makeClone(ctx, team, reviewPath(ctx.home, team, REVIEW_FILES.code), review.commit, null);
  const folders = [...ctx.providers.values()].flatMap(({ sandbox }) => sandbox?.projectSettings ?? []);
  const named = [...INSTRUCTIONS, ...new Set(folders)].flatMap((name) => ['-o', '-ipath', `*/${name}`]).slice(1);
  const rename = 'for file; do mv "$file" "$file.off" && echo "$file" || exit; done';
  const renamed = await runScript(place, `find . -depth \\( "$@" \\) -exec sh -c '${rename}' sh {} +`, named);

  const file = reviewPath(ctx.home, team, REVIEW_FILES.diff);
  const start = await startOfWork({ ...team, accepted: review.onto }, task, review.commit);
  const diff = (...flags: string[]): Promise<string> =>
    git(team.repo, [
      'diff',
      '--no-color',
      '--no-ext-diff',
      '--ignore-submodules=none',
      ...flags,
      start,
      review.commit,
      '--',
    ]);
  await diff(`--output=${file}`);
  const { size } = statSync(file);
  return {
    stat: await diff('--stat=160', '--stat-count=200'),
    diff: size <= MAX_QUOTED_BYTES ? showControls(readFileSync(file, 'utf8')) : { bytes: size },
    renamed: renamed.split('\n').filter(Boolean),
  };
}

/** Mail drops these characters, and with an escape sequence all the code that is written inside it. */
function showControls(diff: string): string {
  const control = /(?!\r\n)[^\P{Cc}\n\t]|[\u2028-\u202e\u2066-\u2069]/gu;
  return diff.replace(control, (each) => `<U+${each.charCodeAt(0).toString(16).padStart(4, '0')}>`);
}

export async function clearReviewFolder(ctx: Context, team: Team): Promise<void> {
  await removeClone(ctx, team, reviewPath(ctx.home, team, REVIEW_FILES.code));
  rmSync(reviewPath(ctx.home, team, REVIEW_FILES.diff), { force: true });
}
