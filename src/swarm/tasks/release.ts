import type { Context } from '../../agents/context.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Attempt, Db, Team } from '../../store/schema.ts';
import { getTask, updateAttempt, updateTask } from '../../store/tasks.ts';
import { getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isPassing } from '../../system/disk.ts';
import { messageOf } from '../../system/errors.ts';
import { NOTHING_SAVED, type Saved, type Worker } from '../workspace/contract.ts';
import { workspaceOf } from '../workspace/index.ts';

export interface Release {
  /** `released` goes back to the pool, unless the task has used up its attempts. */
  outcome: 'released' | 'blocked' | 'skipped';
  reason: string;
  /** Wake the worker to say so, for one that may still be at it. */
  tellWorker?: boolean;
}

/** Takes a task from its worker: from here on that worker's `task done` is refused. False if it had already moved on. */
export function releaseAttempt(ctx: Context, db: Db, attempt: Attempt, release: Release): Promise<boolean> {
  return atomically(db, async (tx) => {
    if (attempt.phase === 'releasing' || attempt.phase === 'ended') return false;
    if (!(await updateAttempt(tx, attempt, { phase: 'releasing', outcome: release.outcome }))) return false;
    const team = await getTeam(tx, attempt.team);
    const task = await getTask(tx, attempt.team, attempt.task);
    const spent = release.outcome === 'released' && task.attempts >= ctx.config.limits.taskAttempts;
    const status = spent ? 'blocked' : release.outcome === 'released' ? 'open' : release.outcome;
    const why = await redact(tx, aboutTeam(team, attempt.agent), release.reason);
    const reason = spent ? `${why}; that was attempt ${task.attempts}, its last` : why;
    await updateTask(tx, team.name, task.id, { status, reason, commit: null, commits: [], summary: null });

    await withdrawMessages(tx, attempt.agent, (message) => message.attempt === attempt.id);
    const worker = await findAgent(tx, attempt.agent);
    if (worker && release.tellWorker) {
      const text = `Task ${task.id} is no longer yours: ${reason}. Your work on it is being saved. Change nothing more, and end your turn.`;
      await addMessage(tx, worker, { sender: WATCHDOG, type: 'notice', text });
    }
    await record(tx, aboutTeam(team, attempt.agent), {
      event: status === 'open' ? 'task-released' : `task-${status}`,
      text: `task ${task.id} is ${status === 'open' ? 'back in the pool' : status}: ${reason}`,
      alert: status === 'blocked',
      detail: { task: task.id },
    });
    return true;
  });
}

/** Saves what a released attempt left, and ends it. Until then neither the task nor the worker is free. */
export async function finishRelease(ctx: Context, team: Team, attempt: Attempt): Promise<void> {
  // A worker that has been removed still has its worktree.
  const worker = await ctx.db
    .selectFrom('agents')
    .select(['name', 'spec'])
    .where((where) => where.and({ name: attempt.agent, team: team.name }))
    .executeTakeFirst();
  // An attempt with no start commit never reached its worker.
  const saving =
    worker && attempt.startCommit !== null
      ? workspaceOf(team).save(ctx, team, worker, attempt)
      : Promise.resolve(NOTHING_SAVED);
  const saved = await saving.catch(async (error: unknown) => {
    if (isPassing(error)) throw error;
    const text = `the work on task ${attempt.task} could not be saved on a branch, and is still in ${worker?.spec.cwd}: ${messageOf(error)}`;
    await record(ctx.db, aboutTeam(team, attempt.agent), { event: 'save-failed', text, alert: true });
    return NOTHING_SAVED;
  });
  await atomically(ctx.db, async (tx) => {
    if (!(await updateAttempt(tx, attempt, { phase: 'ended', endedAt: Date.now() }))) return;
    if (saved.branch !== null) await updateTask(tx, team.name, attempt.task, { saved: saved.branch });
    await recordSaved(ctx, tx, team, attempt, saved, `unfinished work on task ${attempt.task}`);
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
    await recordSaved(ctx, tx, team, last, saved, `what was left in its worktree after task ${last.task}`);
  });
  return saved;
}

/** Logs where `what` is, if anything was saved. */
export async function recordSaved(
  { home }: Context,
  db: Db,
  team: Team,
  attempt: Attempt,
  { branch, others, stranded }: Saved,
  what: string,
): Promise<void> {
  const [first, ...rest] = branch === null ? others : [branch, ...others];
  if (first === undefined) return;
  const abroad = team.settings.spread !== undefined && team.settings.spread.preferred !== home.host;
  const text = [
    `${what} is on the branch ${first}`,
    rest.length > 0 && `, with more on ${rest.join(', ')}`,
    abroad && `, on host ${home.host}${stranded ? ' only' : ". The team's report fetches it"}`,
  ];
  await record(db, aboutTeam(team, attempt.agent), { event: 'work-saved', text: text.filter(Boolean).join('') });
}
