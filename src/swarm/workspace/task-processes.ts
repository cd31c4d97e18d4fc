import type { Context } from '../../agents/context.ts';
import { findCommands } from '../../agents/observe/running-commands.ts';
import { findAgent } from '../../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import { operating } from '../../store/operator.ts';
import type { Agent, Attempt, Team } from '../../store/schema.ts';
import { findLastBegun } from '../../store/tasks.ts';
import { waitFor } from '../../system/clock.ts';
import { describeProcesses, endProcesses, isAlive } from '../../system/processes.ts';
import { recent } from '../../system/recent.ts';
import { workspaceOf } from './index.ts';

// What a task leaves running would write into the next task's commit, so it ends with its task.

/** The command that ended the task, such as `drover task done`, may still be running. It gets this long to finish. */
const LAST_COMMAND_MS = 2000;

/** By worker, the attempt whose processes this watchdog last ended. Doing so again after a restart is harmless. */
const endings = new WeakMap<Context, Map<string, { attempt: number; done: Promise<void> }>>();

/** Ends what an attempt that is over has left running, once. */
export function endTaskProcesses(ctx: Context, attempt: Attempt): Promise<void> {
  const known = endings.get(ctx) ?? recent<{ attempt: number; done: Promise<void> }>();
  const last = known.get(attempt.agent);
  if (last && last.attempt >= attempt.id) return last.done;
  const until = (attempt.endedAt ?? Date.now()) + LAST_COMMAND_MS;
  const done = endCommands(ctx, attempt, until, LAST_COMMAND_MS).catch((error: unknown) => {
    known.delete(attempt.agent);
    throw error;
  });
  endings.set(ctx, known.set(attempt.agent, { attempt: attempt.id, done }));
  return done;
}

/** The same for each of the team's workers on this machine whose last task is over. */
export async function endFinishedTasks(ctx: Context, team: Team): Promise<void> {
  const over: Attempt[] = [];
  for (const { name } of await ctx.db.selectFrom('agents').select('name').where('team', '=', team.name).execute()) {
    const last = await findLastBegun(ctx.db, team.name, name);
    if (last?.phase === 'releasing' || last?.phase === 'ended') over.push(last);
  }
  await Promise.all(over.map((attempt) => endTaskProcesses(ctx, attempt)));
}

/** Before a worker's next task, nothing of an earlier one may run in its folder. `last` is its own last attempt. */
export async function clearProcesses(ctx: Context, team: Team, last: Attempt | undefined): Promise<void> {
  if (!workspaceOf(team).isolated) await endFinishedTasks(ctx, team);
  if (!last) return;
  await endTaskProcesses(ctx, last);
  // It may have started more since, in the rest of its turn or in another.
  await endCommands(ctx, last, Number.POSITIVE_INFINITY, 0);
}

async function endCommands(ctx: Context, attempt: Attempt, until: number, patienceMs: number): Promise<void> {
  const find = (worker: Agent | null): ReturnType<typeof findCommands> =>
    // A launch ends them all anyway.
    worker?.host === ctx.home.host && worker.team === attempt.team && worker.state !== 'starting'
      ? findCommands(ctx, worker, attempt.startedAt, until)
      : [];
  const running = find(await findAgent(ctx.db, attempt.agent));
  if (running.length === 0) return;
  await waitFor(() => !running.some(isAlive), patienceMs, 20);
  // As its operator, so that no new launch can be taken for a leftover.
  await operating(ctx.db, 'agents', attempt.agent, async () => {
    const worker = await findAgent(ctx.db, attempt.agent);
    const left = find(worker);
    if (!worker || left.length === 0) return;
    const text = `task ${attempt.task} is over, so what it left running was ended: ${describeProcesses(left)}`;
    const survivors = await endProcesses(() => find(worker), ctx.config.timings.stop);
    const failure = `these processes of task ${attempt.task} would not end: ${describeProcesses(survivors)}`;
    const entry: NewEntry =
      survivors.length > 0 ? { event: 'survivors', text: failure } : { event: 'processes-ended', text };
    await record(ctx.db, aboutAgent(worker), entry);
  });
}
