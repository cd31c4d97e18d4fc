import { checkFence } from '../../../agents/caller.ts';
import type { Context } from '../../../agents/context.ts';
import { wakeWatchdog } from '../../../agents/wake.ts';
import { listAgents } from '../../../store/agents.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import { WATCHDOG, withdrawMessages } from '../../../store/messages.ts';
import { redact } from '../../../store/redaction.ts';
import { awaitedReviews, isGiven, isReviewer, REVIEW_TRIES, reviewInHand } from '../../../store/reviews.ts';
import type { Agent, Db, Task } from '../../../store/schema.ts';
import type { Review } from '../../../store/tables/checks.ts';
import { getTask, updateTask } from '../../../store/tasks.ts';
import { getTeam, reopenTeam } from '../../../store/teams.ts';
import { atomically } from '../../../store/transaction.ts';
import { DroverError } from '../../../system/errors.ts';
import { oneLine, plainText } from '../../../system/text.ts';
import { waitsForPerson } from '../../tasks/review-prompts.ts';
import { scopedTask, type TaskScope } from '../../tasks/scope.ts';

export const VERDICTS = ['pass', 'reject'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** Stores the reviewer's verdict on the hand-in that it was given, or a person's on any that waits for one. */
export async function giveVerdict(
  ctx: Context,
  scope: TaskScope,
  verdict: Verdict,
  reason: string | undefined,
): Promise<Task> {
  const { team, task } = await scopedTask(ctx, scope);
  const reasons = (await redact(ctx.db, aboutTeam(team), plainText(reason ?? '').trim())) || null;
  if (verdict === 'reject' && reasons === null)
    throw new DroverError('usage', 'say what the worker must change with --reason.');
  await atomically(ctx.db, async (tx) => {
    const by = await checkFence(tx, ctx.caller);
    const awaited = (await awaitedReviews(tx, team.name)).find((each) => each.task.id === task.id);
    if (by && !(awaited && (await reviewInHand(tx, by))?.task.id === task.id))
      throw new DroverError(
        'refused',
        `task ${task.id} is not yours to review now.`,
        'Give a verdict only on the task in your last brief, and only once. Then end your turn.',
      );
    if (!awaited) {
      const hint = `See it: drover task show ${task.id} --team ${team.name}`;
      throw new DroverError('refused', `task ${task.id} is ${task.status}, and waits for no verdict.`, hint);
    }
    const review: Review = { ...awaited.review, givenAt: null, verdict, reasons, by: by ? 'reviewer' : 'person' };
    await updateTask(tx, team.name, task.id, { review });
    if (isGiven(awaited)) await withdrawBrief(tx, team.name);
    const who = by ? `the reviewer (${by.provider})` : 'a person';
    await record(tx, aboutTeam(team, by?.name), {
      event: 'task-reviewed',
      text: `${who} ${verdict === 'pass' ? 'passed' : 'rejected'} task ${task.id}${reasons ? `: ${oneLine(reasons, 200)}` : ''}`,
      detail: { task: task.id, commit: awaited.task.commit, provider: by?.provider ?? null, verdict, reasons },
    });
    await reopenTeam(tx, team.name);
  });
  await wakeWatchdog(ctx);
  return getTask(ctx.db, team.name, task.id);
}

/** Takes its hand-in from a reviewer that has given no verdict. `why` is a sentence. The worker loses nothing by this. */
export function takeReviewBack(db: Db, reviewer: Agent, why: string, givenAt?: number): Promise<void> {
  return atomically(db, async (tx) => {
    const held = await reviewInHand(tx, reviewer);
    if (!held || (givenAt !== undefined && held.review.givenAt !== givenAt)) return;
    const { task } = held;
    const team = await getTeam(tx, task.team);
    const failures = [...held.review.failures, await redact(tx, aboutTeam(team), why)];
    const review = { ...held.review, givenAt: null, failures };
    await updateTask(tx, team.name, task.id, { review });
    await withdrawBrief(tx, team.name);
    const alert = failures.length >= REVIEW_TRIES;
    const text = alert ? waitsForPerson(task, review) : `task ${task.id} gets a fresh review, since ${why}`;
    await record(tx, aboutTeam(team, reviewer.name), {
      event: 'review-failed',
      text,
      alert,
      detail: { task: task.id },
    });
  });
}

/** Gives the reviewer its tries again, on each hand-in that has used them up. */
export async function renewReviews(tx: Db, team: string): Promise<void> {
  for (const { task, review } of await awaitedReviews(tx, team)) {
    if (review.failures.length < REVIEW_TRIES) continue;
    await updateTask(tx, team, task.id, { review: { ...review, failures: [] } });
    await reopenTeam(tx, team);
  }
}

async function withdrawBrief(tx: Db, team: string): Promise<void> {
  for (const { name } of (await listAgents(tx, { team })).filter(isReviewer))
    await withdrawMessages(tx, name, ({ sender }) => sender === WATCHDOG);
}
