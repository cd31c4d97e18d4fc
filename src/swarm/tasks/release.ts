import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Attempt, Db, Team } from '../../store/schema.ts';
import { homeOf } from '../../store/sharing.ts';
import { getTask, updateTask } from '../../store/tasks.ts';
import { atomically } from '../../store/transaction.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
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
