import type { Context } from '../../agents/context.ts';
import { requestLaunch, requestStop } from '../../agents/state.ts';
import { findAgent, listAgents } from '../../store/agents.ts';
import { getHost } from '../../store/hosts.ts';
import type { NewEntry } from '../../store/journal.ts';
import { keptAttempts, keptTasks } from '../../store/kept.ts';
import { addMessage, pendingInTeam, WATCHDOG } from '../../store/messages.ts';
import type { Agent, Attempt, Db, Task, Team } from '../../store/schema.ts';
import { findLastBegun, getTask, listTasks, openAttempts } from '../../store/tasks.ts';
import { assignsTasks, getTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isPassing, messageOf } from '../../system/errors.ts';
import { sourceOf } from '../sources/index.ts';
import { apply } from '../tasks/apply.ts';
import { readyTasks } from '../tasks/graph.ts';
import { taskBrief } from '../tasks/prompts.ts';
import { hasMailToReadFirst, saveLeftovers } from '../tasks/release.ts';
import { isPastDeadline } from '../tasks/snapshot.ts';
import { workspaceOf } from '../workspace/index.ts';
import { unfinishedBranch } from '../workspace/isolated/branches.ts';
import { isWorker } from '../workspace/layout.ts';
import { clearProcesses } from '../workspace/task-processes.ts';
import { hasCircledOn } from './pass-on.ts';

/** Begins the reason of a task that went back to the pool at a limit on spending. */
export const WOUND_DOWN = 'it was put down, since ';

/** How often a worktree is saved and reset while something else writes in it. */
const CLEARINGS = 4;

/** Pairs ready tasks with idle workers. Pure. `history` is the team's attempts, open and ended. */
export function pairUp(
  tasks: readonly Task[],
  members: readonly Agent[],
  history: readonly Attempt[],
): [Task, Agent][] {
  const open = history.filter(({ phase }) => phase !== 'ended');
  const free = members.filter((agent) => isFree(agent) && !open.some((attempt) => attempt.agent === agent.name));
  const pairs: [Task, Agent][] = [];
  const ready = free.length > 0 ? readyTasks(tasks) : [];
  const merges = ready.filter(({ terms }) => terms?.brings);
  // A merge only gets harder while other work piles up.
  for (const task of merges.length > 0 ? new Set([...merges, ...ready]) : ready) {
    if (open.some((attempt) => attempt.task === task.id)) continue;
    // The worker that asked a question gets its answer; a task that was taken away goes to another if there is one.
    const last = history.findLast((attempt) => attempt.task === task.id);
    const wasTaken = last?.outcome === 'released' && !task.reason?.startsWith(WOUND_DOWN);
    const fit = free.filter((each) => !hasCircledOn(each, task));
    const worker = fit.find(({ name }) => wasTaken !== (name === last?.agent)) ?? fit[0];
    if (!worker) continue;
    free.splice(free.indexOf(worker), 1);
    pairs.push([task, worker]);
    if (free.length === 0) break;
  }
  return pairs;
}

function isFree(agent: Agent): boolean {
  return isWorker(agent) && agent.wanted === 'running' && agent.pending === null && agent.state === 'idle';
}

/** Claims at most `limit` ready tasks for idle workers that are `able`; false if none. `startAttempt` tells each. */
export function claimTasks(
  ctx: Context,
  name: string,
  limit: number,
  able: (agent: Agent) => boolean,
): Promise<boolean> {
  return atomically(ctx.db, async (tx) => {
    const team = await getTeam(tx, name);
    if (team.host !== ctx.home.host) return false;
    if (team.status !== 'running' || team.held || !team.sealed || !assignsTasks(team)) return false;
    if (isPastDeadline(team, Date.now()) || (await getHost(tx, team.host)).held) return false;
    const [history, mail] = [await keptAttempts(tx, name), await pendingInTeam(tx, name)];
    const workers = (await listAgents(tx, { team: name })).filter(
      (each) => able(each) && !hasMailToReadFirst(each, history, mail),
    );
    const pairs = pairUp(await keptTasks(tx, name), workers, history);
    for (const [task, worker] of pairs.slice(0, limit))
      await apply(ctx, tx, task, { kind: 'claimed', worker: worker.name });
    return pairs.length > 0;
  });
}

/**
 * Readies the worker's worktree for a claimed task, and sends it the task. Only then does the task show as
 * `in_progress`, so whoever sees that can start work at once.
 */
export async function startAttempt(ctx: Context, team: Team, attempt: Attempt): Promise<void> {
  const worker = await findAgent(ctx.db, attempt.agent);
  if (!worker) return;
  const last = await findLastBegun(ctx.db, team.name, worker.name, attempt.id);
  const task = await getTask(ctx.db, team.name, attempt.task);
  const refusal = await sourceOf(team).claim(ctx, task, worker.name);
  if (refusal !== null) {
    await apply(ctx, ctx.db, attempt, { kind: 'blocked', reason: refusal });
    return;
  }
  // A later attempt may have cleared the worktree, even if it never began, or `resume` may have made it anew.
  const latest = (await keptAttempts(ctx.db, team.name)).findLast(
    ({ id, agent }) => id < attempt.id && agent === worker.name,
  );
  const untouched = last?.id === latest?.id && worker.createdAt <= (last?.startedAt ?? 0);
  const sameTask =
    untouched && last?.task === task.id && (task.saved ?? unfinishedBranch(last)) === unfinishedBranch(last);
  await clearProcesses(ctx, team, last);
  let goingOn: boolean;
  let startCommit: string;
  try {
    goingOn = sameTask && (await workspaceOf(team).canGoOn(ctx, team, worker));
    const known = last && !goingOn ? await clearWorktree(ctx, team, worker, last) : null;
    startCommit = known ?? (await workspaceOf(team).head(ctx, team, worker));
  } catch (error) {
    if (isPassing(error)) throw error;
    const reason = `the worktree of ${worker.name} could not be made ready: ${messageOf(error)}`;
    // Every task would fail here in turn, and use up its attempts.
    return atomically(ctx.db, async (tx) => {
      await apply(ctx, tx, attempt, { kind: 'released', reason, refund: true });
      await requestStop(tx, worker, { event: 'worktree-broken', text: `it is stopped, since ${reason}` });
    });
  }

  await atomically(ctx.db, async (tx) => {
    if (!(await apply(ctx, tx, attempt, { kind: 'started', startCommit, resumed: goingOn }))) return;
    await sendTask(tx, team, worker, attempt);
    if (team.settings.freshContext && last && !sameTask && worker.wanted === 'running') {
      const entry: NewEntry = { event: 'fresh-context', text: `a new conversation for task ${task.id}` };
      await requestLaunch(tx, worker, entry, { conversation: null });
    }
  });
}

export async function sendTask(tx: Db, team: Team, worker: Agent, attempt: Attempt, handOver = ''): Promise<void> {
  const task = await getTask(tx, team.name, attempt.task);
  const text = taskBrief(team, task, await listTasks(tx, team.name, task.after), handOver);
  await addMessage(tx, worker, { sender: WATCHDOG, type: 'task', text, attempt: attempt.id });
}

/**
 * What the last task left must not be handed in with the next, so it is moved to a branch of its own. If the worktree
 * was tidy, this returns the commit that it is at.
 */
async function clearWorktree(ctx: Context, { name }: Team, worker: Agent, last: Attempt): Promise<string | null> {
  const team = await getTeam(ctx.db, name);
  for (let round = 1; ; round++) {
    const { tidy, seen } = await saveLeftovers(ctx, team, worker, last);
    if (tidy || !seen) return seen?.head ?? null;
    if ((await openAttempts(ctx.db, { agent: worker.name }))[0]?.phase !== 'preparing') return null;
    const changed = await workspaceOf(team).reset(ctx, team, worker, seen, round === CLEARINGS);
    if (changed === null) return null;
    if (round === CLEARINGS) throw new Error(`something keeps changing ${changed}`);
  }
}
