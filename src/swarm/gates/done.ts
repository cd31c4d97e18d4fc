import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { withdrawMessages } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Task } from '../../store/schema.ts';
import { getTask, listAttempts, updateAttempt, updateTask } from '../../store/tasks.ts';
import { atomically } from '../../store/transaction.ts';
import { type Assignment, localAssignment, scopedTeam, type TaskScope } from '../tasks/scope.ts';
import { AGAIN, refusal } from '../workspace/claim.ts';
import { pushCommits } from '../workspace/exchange.ts';
import { verifiesEachTask, workspaceOf } from '../workspace/index.ts';
import { accept, combine, type HandIn } from './accept.ts';

export interface DoneOptions {
  summary?: string | undefined;
  noChanges?: boolean | undefined;
}

/** Hands a task in, and returns it as `done` or `verifying`. Doing so twice is harmless. */
export async function finishTask(ctx: Context, scope: TaskScope, options: DoneOptions): Promise<Task> {
  // Another task can be accepted while this one is checked, and then it is checked again.
  for (;;) {
    const repeated = await alreadyHandedIn(ctx, scope);
    if (repeated) return repeated;
    const assignment = await localAssignment(ctx, scope, options.noChanges);
    const { team, task } = assignment;
    const work = await workspaceOf(team).takeOut(ctx, assignment, options.noChanges ?? false);
    const owner = aboutTeam(team, assignment.worker.name);
    const handIn = { ...work, summary: options.summary ? await redact(ctx.db, owner, options.summary) : null };
    if (!(await submit(ctx, assignment, handIn))) continue;
    await wakeWatchdog(ctx);
    return getTask(ctx.db, team.name, task.id);
  }
}

async function alreadyHandedIn(ctx: Context, scope: TaskScope): Promise<Task | null> {
  const caller = await checkFence(ctx.db, ctx.caller);
  const team = await scopedTeam(ctx, scope.team);
  const own = (await listAttempts(ctx.db, team.name)).filter(
    ({ agent, startCommit }) => agent === caller?.name && startCommit,
  );
  const id = scope.id ?? own.at(-1)?.task;
  const task = id === undefined ? null : await getTask(ctx.db, team.name, id);
  const handedIn = task?.status === 'done' || task?.status === 'verifying';
  return handedIn && (!caller || task.assignee === caller.name) ? task : null;
}

async function submit(ctx: Context, assignment: Assignment, handIn: HandIn): Promise<boolean> {
  const { team, task, attempt, worker } = assignment;
  const combined = await combine(team, attempt, handIn.commit);
  if (combined.conflicts) {
    throw refusal(
      `it conflicts with work that is already accepted, in: ${combined.conflicts.join(', ')}`,
      `Run \`drover task sync\`, resolve the conflicts and commit, then ${AGAIN}`,
    );
  }
  const verifying = handIn.commit && verifiesEachTask(team) && team.baseline !== 'fail';
  await pushCommits(ctx, team, handIn.commit, verifying ? null : combined.commit);
  return atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    if (!verifying) return accept(ctx, tx, assignment, handIn, combined.commit);
    if (!(await updateAttempt(tx, attempt, { phase: 'verifying' }))) return false;
    await updateTask(tx, team.name, task.id, { ...handIn, status: 'verifying' });
    // Typed now, the task would be begun again just as the worker is given its next.
    await withdrawMessages(tx, worker.name, (message) => message.attempt === attempt.id && message.type === 'task');
    await record(tx, aboutTeam(team, worker.name), {
      event: 'task-verifying',
      text: `task ${task.id} was handed in`,
      detail: { task: task.id },
    });
    return true;
  });
}
