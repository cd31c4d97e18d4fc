import { asCaller, checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { getHost } from '../../store/hosts.ts';
import { aboutTeam } from '../../store/journal.ts';
import { redact } from '../../store/redaction.ts';
import type { Task } from '../../store/schema.ts';
import { getTask, listAttempts } from '../../store/tasks.ts';
import { waitFor } from '../../system/clock.ts';
import { apply } from '../tasks/apply.ts';
import { localAssignment, scopedTeam, type TaskScope } from '../tasks/scope.ts';
import { AGAIN, refusal } from '../workspace/claim.ts';
import { workspaceOf } from '../workspace/index.ts';
import { needsQueue } from './accept.ts';
import { mergeGate } from './kinds/merge.ts';

/** How long `task done` waits for the watchdog to accept work that needs no verify. */
const ACCEPT_WAIT_MS = 10_000;

export interface DoneOptions {
  summary?: string | undefined;
  noChanges?: boolean | undefined;
}

/** Hands a task in for the watchdog to judge, and returns it as `done` or `verifying`. Doing so twice is harmless. */
export async function finishTask(ctx: Context, scope: TaskScope, options: DoneOptions): Promise<Task> {
  const repeated = await alreadyHandedIn(ctx, scope);
  if (repeated) return repeated;
  const assignment = await localAssignment(ctx, scope, options.noChanges);
  const { team, task, attempt } = assignment;
  const commits = await workspaceOf(team).takeOut(ctx, assignment, options.noChanges ?? false);
  const summary = options.summary ? await redact(ctx.db, aboutTeam(team, attempt.agent), options.summary) : null;
  const work = { ...commits, summary };
  // The watchdog asks this gate again, but a conflict that shows already is told at once and costs no rejection.
  const merge = work.commit === null ? null : await mergeGate.judge(ctx, { ...assignment, commit: work.commit });
  if (merge?.kind === 'reject')
    throw refusal(merge.why, `Run \`drover task sync\`, resolve the conflicts and commit, then ${AGAIN}`);
  await workspaceOf(team).share(ctx, team, work.commit);
  const handedIn = await asCaller(ctx, (tx) => apply(ctx, tx, attempt, { kind: 'handed-in', work }));
  // The attempt has moved on meanwhile, and a second pass says how.
  if (!handedIn) return finishTask(ctx, scope, options);
  await wakeWatchdog(ctx);

  const read = (): Promise<Task> => getTask(ctx.db, team.name, task.id);
  if (!needsQueue(team, { ...task, ...work }) && (await getHost(ctx.db, team.host)).mode !== 'stopped')
    await waitFor(async () => (await read()).status !== 'verifying', ACCEPT_WAIT_MS, 20);
  const now = await read();
  if (now.status === 'done' || now.status === 'verifying') return now;
  throw refusal('it was handed in, and not accepted.', 'End your turn. You will be told why if it is still yours.');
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
