import { existsSync } from 'node:fs';
import type { Context } from '../agents/context.ts';
import { findAgent } from '../store/agents.ts';
import { aboutTeam, record } from '../store/journal.ts';
import { addMessage, WATCHDOG, withdrawMessages } from '../store/messages.ts';
import type { Attempt, Db, Team } from '../store/schema.ts';
import { getTask, updateAttempt, updateTask } from '../store/tasks.ts';
import { getTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { messageOf } from '../system/errors.ts';
import { contains, git, gitError, resolveCommit, tryGit } from '../system/git.ts';
import { undoCutOffMerge } from './cut-off-merge.ts';
import { fetchCommits, pushSaved } from './hosts/exchange.ts';
import { commitTree } from './merge.ts';
import { snapshotWork } from './worktrees.ts';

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
    const reason = spent ? `${release.reason}; that was attempt ${task.attempts}, its last` : release.reason;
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
    .select('spec')
    .where((where) => where.and({ name: attempt.agent, team: team.name }))
    .executeTakeFirst();
  await fetchCommits(ctx, team, team.accepted);
  // An attempt with no start commit never reached its worker.
  const saving =
    worker && attempt.startCommit !== null ? saveUnfinished(team, worker.spec.cwd, attempt) : Promise.resolve(null);
  const saved = await saving.catch(async (error: unknown) => {
    const text = `the work on task ${attempt.task} could not be saved on a branch, and is still in ${worker?.spec.cwd}: ${messageOf(error)}`;
    await record(ctx.db, aboutTeam(team, attempt.agent), { event: 'save-failed', text, alert: true });
    return null;
  });
  await pushSaved(ctx, team, saved);
  await atomically(ctx.db, async (tx) => {
    if (!(await updateAttempt(tx, attempt, { phase: 'ended', endedAt: Date.now() })) || saved === null) return;
    await updateTask(tx, team.name, attempt.task, { saved });
    await record(tx, aboutTeam(team, attempt.agent), {
      event: 'work-saved',
      text: `unfinished work on task ${attempt.task} is on the branch ${saved}`,
    });
  });
}

export function unfinishedBranch(attempt: Pick<Attempt, 'agent' | 'id'>): string {
  return `${attempt.agent}-unfinished-${attempt.id}`;
}

/** Puts all that the worktree holds beyond the accepted work on the attempt's own branch. Null if there is nothing. */
export async function saveUnfinished(team: Team, worktree: string, attempt: Attempt): Promise<string | null> {
  if (team.settings.isolation === 'shared' || !existsSync(worktree)) return null;
  const message = `Unfinished work on task ${attempt.task}`;
  // Other tasks' files, left by a sync that was cut off, are no work on this one. Saving matters more than that.
  await undoCutOffMerge(worktree, team.accepted).catch(() => {});
  const snapshot = await snapshotWork(worktree, team.accepted, message);
  if (snapshot === null) return null;
  const branch = unfinishedBranch(attempt);
  const ref = `refs/heads/${branch}`;
  // A shutdown and the watchdog may both be saving it, and the one that comes second goes on top.
  for (;;) {
    const earlier = await resolveCommit(team.repo, ref);
    const commit = earlier === null ? snapshot : await onTopOf(team.repo, earlier, snapshot, message);
    const args = ['update-ref', '--create-reflog', ref, commit, earlier ?? ''];
    const result = await tryGit(team.repo, args);
    if (result.status === 0) return branch;
    if ((await resolveCommit(team.repo, ref)) === earlier) throw gitError(args, result);
  }
}

/** A saved branch only moves forward: another worker may have merged it, and the worktree may have lost files since. */
async function onTopOf(repo: string, earlier: string, snapshot: string, message: string): Promise<string> {
  if (await contains(repo, snapshot, earlier)) return snapshot;
  const [tree = '', earlierTree] = (await git(repo, ['rev-parse', `${snapshot}^{tree}`, `${earlier}^{tree}`])).split(
    '\n',
  );
  return tree === earlierTree ? earlier : commitTree(repo, tree, [earlier, snapshot], message);
}
