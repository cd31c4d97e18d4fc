import type { Context } from '../../agents/context.ts';
import { currentStates } from '../../agents/observe/current.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { pendingMessages } from '../../store/messages.ts';
import type { Agent, Attempt, Db, Message, Team } from '../../store/schema.ts';
import { homeOf } from '../../store/sharing.ts';
import { findLastBegun, getTask, updateTask } from '../../store/tasks.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError, isPassing, messageOf } from '../../system/errors.ts';
import { NOTHING_SAVED, type Saved, type Worker } from '../workspace/contract.ts';
import { workspaceOf } from '../workspace/index.ts';
import { apply } from './apply.ts';

/** Saves what a released attempt left, and ends it. Until then neither the task nor the worker is free. */
export async function finishRelease(ctx: Context, team: Team, attempt: Attempt): Promise<void> {
  // A worker that has been removed still has its worktree.
  const members = ctx.db.selectFrom('agents').select(['name', 'spec']).where('team', '=', team.name);
  const worker = await members.where('name', '=', attempt.agent).executeTakeFirst();
  // An attempt with no start commit never reached its worker.
  const saving =
    worker && attempt.startCommit !== null
      ? workspaceOf(team).save(ctx, team, worker, attempt)
      : Promise.resolve(NOTHING_SAVED);
  const saved = await saving.catch(async (error: unknown) => {
    if (isPassing(error)) throw error;
    const text = `the work on task ${attempt.task} could not be saved on a branch, and is still in ${worker?.spec.cwd}: ${messageOf(error)}`;
    await record(ctx.db, aboutTeam(team, attempt.agent), { event: 'save-failed', text });
    return NOTHING_SAVED;
  });
  await atomically(ctx.db, async (tx) => {
    if (!(await apply(ctx, tx, attempt, { kind: 'saved', branch: saved.branch }))) return;
    await recordSaved(tx, team, attempt, saved, `unfinished work on task ${attempt.task}`);
  });
}

/** Saves what the worker has left since `last`, its latest attempt, ended. */
export async function saveLeftovers(ctx: Context, team: Team, worker: Worker, last: Attempt): Promise<Saved> {
  const saved = await workspaceOf(team).save(ctx, team, worker, last);
  if (!saved.changed) return saved;
  await atomically(ctx.db, async (tx) => {
    const task = await getTask(tx, team.name, last.task);
    if (task.saved === null && ['open', 'blocked', 'skipped'].includes(task.status))
      await updateTask(tx, team.name, task.id, { saved: saved.branch });
    await recordSaved(tx, team, last, saved, `what was left in its worktree after task ${last.task}`);
  });
  return saved;
}

/** Journals the branches that work was saved on, if any. `what` names that work, and begins the sentence. */
export async function recordSaved(db: Db, team: Team, attempt: Attempt, saved: Saved, what: string): Promise<void> {
  const { branch, others, stranded } = saved;
  const [first, ...rest] = branch === null ? others : [branch, ...others];
  if (first === undefined) return;
  const { host } = homeOf(db);
  const abroad = team.settings.spread !== undefined && team.settings.spread.preferred !== host;
  const text = [
    `${what} is on the branch ${first}`,
    rest.length > 0 && `, with more on ${rest.join(', ')}`,
    abroad && `, on host ${host}${stranded ? ' only' : ". The team's report fetches it"}`,
  ];
  await record(db, aboutTeam(team, attempt.agent), { event: 'work-saved', text: text.filter(Boolean).join('') });
}

// Any message can send a worker back to its last task, which may have been finished or taken away since. What it then
// does must not count for its next task.

/** The worker's newest attempt that reached it, of those in `history`. */
export function lastBegun(history: readonly Attempt[], worker: string): Attempt | undefined {
  return history.findLast(({ agent, startCommit }) => agent === worker && startCommit !== null);
}

/**
 * Whether the worker has mail to deal with before its worktree is cleared for the next task: any that is being typed,
 * and if it lost its last task, any that waits.
 */
export function hasMailToReadFirst(worker: Agent, history: readonly Attempt[], mail: readonly Message[]): boolean {
  if (mail.some(({ recipient, status }) => recipient === worker.name && status === 'unconfirmed')) return true;
  // A notice only tells it that the task is lost, so that starts no work.
  if (!mail.some(({ recipient, type }) => recipient === worker.name && type !== 'notice')) return false;
  const last = lastBegun(history, worker.name);
  return last?.phase === 'ended' && last.outcome !== 'done';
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
    const last = await findLastBegun(ctx.db, attempt.team, worker.name, attempt.id);
    const lostOne = (last?.outcome ?? 'done') !== 'done';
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
