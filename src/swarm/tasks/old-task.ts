import type { Context } from '../../agents/context.ts';
import { currentStates } from '../../agents/observe/current.ts';
import { pendingMessages } from '../../store/messages.ts';
import type { Agent, Attempt, Db, Message } from '../../store/schema.ts';
import { listAttempts } from '../../store/tasks.ts';
import { DroverError } from '../../system/errors.ts';

// Any message can send a worker back to its last task, which may have been finished or taken away since. What it then
// does must not count for its next task.

/** The worker's newest attempt that reached it, of those in `history`. */
export function lastBegun(history: readonly Attempt[], worker: string): Attempt | undefined {
  return history.findLast(({ agent, startCommit }) => agent === worker && startCommit !== null);
}

/** Whether the worker lost its last task, and has mail to deal with before its worktree is cleared for the next. */
export function mayGoBack(worker: Agent, history: readonly Attempt[], mail: readonly Message[]): boolean {
  const last = lastBegun(history, worker.name);
  if (last?.phase !== 'ended' || last.outcome === 'done') return false;
  // A notice only tells it that the task is lost, so that starts no work.
  return mail.some(({ recipient, type }) => recipient === worker.name && type !== 'notice');
}

/**
 * Refuses a worker whose current turn began before it was told of `attempt`, since it may mean its last task. The check
 * is stricter for `noChanges`, where no commit shows that the worker knows of the new task.
 */
export async function checkWasTold(ctx: Context, worker: Agent, attempt: Attempt, noChanges: boolean): Promise<void> {
  if (!(await isUntold(ctx.db, attempt))) return;
  const resting = worker.state === 'idle' || worker.state === 'starting';
  if (ctx.provider(worker.provider).screen.composerless) {
    // This may be a script that asks for its task, and never reads its mail.
    const earlier = (await listAttempts(ctx.db, attempt.team)).filter(({ id }) => id < attempt.id);
    const lostOne = (lastBegun(earlier, worker.name)?.outcome ?? 'done') !== 'done';
    if (resting || !(noChanges || lostOne)) return;
  } else if (resting && (await currentStates(ctx, [worker]))[0]?.state !== 'working') return;
  throw new DroverError(
    'refused',
    `your task is now ${attempt.task}, and it has not reached you yet.`,
    'Do nothing more for an earlier task. End your turn, and this one will be sent to you.',
  );
}

/** Whether the message with the task has yet to be typed into the worker's pane. */
async function isUntold(db: Db, attempt: Attempt): Promise<boolean> {
  if (!(await pendingMessages(db, attempt.agent)).some((message) => message.attempt === attempt.id)) return false;
  const first = await db
    .selectFrom('messages')
    .select(['status', 'typing'])
    .where((where) => where.and({ recipient: attempt.agent, attempt: attempt.id, type: 'task' }))
    .orderBy('seq')
    .executeTakeFirst();
  return first?.status === 'queued' || (first?.typing?.unseen === true && !first.typing.heard);
}
