import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Agent, Db, Task, Team } from '../../store/schema.ts';
import { getTask, openAttempts, updateTask } from '../../store/tasks.ts';
import { assignsTasks, changeSettings, getTeam, planApproval } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { localTime } from '../../system/clock.ts';
import { DroverError } from '../../system/errors.ts';
import { requireText } from '../../system/text.ts';
import { apply, type Loss } from '../tasks/apply.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { UNAPPROVED } from '../tasks/plan-prompts.ts';
import { blockedNotice, tellLeader } from '../tasks/prompts.ts';
import { scopedAssignment, scopedTask, type TaskScope } from '../tasks/scope.ts';
import { isWorker } from '../workspace/layout.ts';

/** A task that is now open. `warning` is about a shutdown, a `--until` time that has passed, or about its check. */
export interface Opened {
  task: Task;
  warning?: string;
}

/** Parks a task that needs an answer. A worker's question goes to the leader. */
export async function blockTask(ctx: Context, scope: TaskScope, why: string): Promise<Task> {
  const reason = requireText(why, 'say what the task is waiting for with --reason.');
  const caller = await checkFence(ctx.db, ctx.caller);
  const { team, task } = await (caller && isWorker(caller) ? scopedAssignment : scopedTask)(ctx, scope);
  return changeTeam(ctx, team.name, async (tx, _, by) => {
    await setAside(ctx, tx, task, by, { kind: 'blocked', reason });
    if (by && isWorker(by)) {
      const text = blockedNotice(task, reason);
      await tellLeader(tx, team.name, { sender: by.name, type: 'help', text });
    }
    return getTask(tx, team.name, task.id);
  });
}

/** Gives a task up. Those that come after it go ahead without it. An agent must say why, and a person must approve. */
export async function skipTask(ctx: Context, scope: TaskScope, given = ''): Promise<Task> {
  const { team, task } = await scopedTask(ctx, scope);
  if (ctx.caller) requireText(given, 'say why with --reason. A person will read it, and must approve the skip.');
  const why = await redact(ctx.db, { team: team.name }, given.trim());
  return changeTeam(ctx, team.name, async (tx, _, by) => {
    const reason = `skipped by ${nameOf(by)}${why && `: ${why}`}`;
    const approval = by && ({ of: 'skip', by: by.name, why, approvedAt: null } as const);
    if (task.status !== 'skipped') await setAside(ctx, tx, task, by, { kind: 'skipped', reason, approval });
    else if (!by && awaitsApproval(task) && (await apply(ctx, tx, task, { kind: 'approved' })))
      await noteSetAside(tx, team.name, task.id, true);
    return getTask(tx, team.name, task.id);
  });
}

/** Puts a blocked or skipped task back in the pool. */
export async function retryTask(ctx: Context, scope: TaskScope, note: string | undefined): Promise<Opened> {
  const { team, task: found } = await scopedTask(ctx, scope);
  return changeTeam(ctx, team.name, async (tx, _, by) => {
    const task = await getTask(tx, team.name, found.id);
    if (!(await apply(ctx, tx, task, { kind: 'retried', by: by?.name ?? null, note }))) {
      throw new DroverError(
        'refused',
        `task ${task.id} is ${task.status}; only a blocked or skipped task can be retried.`,
      );
    }
    if (by && task.attempts >= ctx.config.limits.taskAttempts) {
      throw new DroverError(
        'refused',
        `task ${task.id} has had its ${task.attempts} attempts.`,
        'Leave it for the user, who can retry it.',
      );
    }
    if (!by) await noteSetAside(tx, team.name, task.id, false);
    // Its worker would be told that an earlier attempt ended for that reason.
    if (task.reason?.endsWith(UNAPPROVED)) await updateTask(tx, team.name, task.id, { reason: null });
    return passDeadline(tx, team, task.id, by);
  });
}

/** A person who asks for more work after the `--until` time lifts it. An agent cannot. Either is told so. */
export async function passDeadline(tx: Db, team: Team, id: string, by: Agent | null): Promise<Opened> {
  const task = await getTask(tx, team.name, id);
  if (team.status === 'shutdown')
    return { task, warning: `The team is shut down, so task ${id} waits for: drover swarm resume ${team.name}` };
  const { until } = team.settings;
  if (until === null || until > Date.now()) return { task };
  const passed = `The team's --until time (${localTime(until)}) has passed`;
  if (by) return { task, warning: `${passed}, so task ${id} will not start until a person retries it.` };
  const warning = `${passed}, and is lifted for task ${id}. All open tasks now go ahead, with no time limit.`;
  await changeSettings(tx, team.name, { until: null });
  await record(tx, aboutTeam(team), { event: 'until-lifted', text: warning });
  return { task, warning };
}

async function setAside(ctx: Context, tx: Db, { team, id }: Task, by: Agent | null, loss: Loss): Promise<void> {
  const task = await getTask(tx, team, id);
  const [attempt] = await openAttempts(tx, { team, task: id });
  if (!(await apply(ctx, tx, task, { ...loss, tellWorker: attempt?.agent !== by?.name })))
    throw new DroverError('refused', `task ${id} is already ${task.status}.`);
  if (by && isWorker(by) && attempt?.agent !== by.name)
    throw new DroverError('refused', `task ${id} is no longer yours.`, 'End your turn.');
  if (!by) await noteSetAside(tx, team, id, true);
}

/** Runs `change` as one transaction for a caller that is still current. If it throws, all that it did is undone. */
export async function changeTeam<T>(
  ctx: Context,
  name: string,
  change: (tx: Db, team: Team, by: Agent | null) => Promise<T>,
): Promise<T> {
  const result = await atomically(ctx.db, async (tx) => {
    await ctx.precondition(tx);
    const team = await getTeam(tx, name);
    refuseIfClosed(team);
    const by = await checkFence(tx, ctx.caller);
    if (by && planApproval(team) === 'awaited')
      throw new DroverError('refused', 'a person is reading the plan, so no agent can change it.', 'End your turn.');
    return change(tx, team, by);
  });
  await wakeWatchdog(ctx);
  return result;
}

export function refuseIfClosed({ name, status, settings }: Team): void {
  if (status === 'archived') throw new DroverError('refused', `team ${name} is archived.`);
  if (!assignsTasks({ settings }))
    throw new DroverError(
      'refused',
      `team ${name} was taken over, and drover only follows its tasks.`,
      'Change them with bd.',
    );
}

/** Keeps the list of tasks that a person has set aside, which no agent may change. */
export async function noteSetAside(tx: Db, name: string, id: string, byPerson: boolean): Promise<void> {
  const others = (await getTeam(tx, name)).settings.setAside?.filter((each) => each !== id) ?? [];
  await changeSettings(tx, name, { setAside: byPerson ? [...others, id] : others });
}

export function nameOf(by: Agent | null): string {
  return by?.name ?? PERSON;
}
