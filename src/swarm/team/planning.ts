import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { permitCheck } from '../../agents/permit.ts';
import { wakeWatchdog } from '../../agents/wake.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import { redact } from '../../store/redaction.ts';
import type { Agent, Db, Task, Team } from '../../store/schema.ts';
import type { Terms } from '../../store/tables/checks.ts';
import { getTask, listTasks, openAttempts, updateTask } from '../../store/tasks.ts';
import { assignsTasks, changeSettings, getTeam, updateTeam } from '../../store/teams.ts';
import { atomically } from '../../store/transaction.ts';
import { isoTime } from '../../system/clock.ts';
import { DroverError } from '../../system/errors.ts';
import { oneLine, plainText, present, requireText } from '../../system/text.ts';
import { sourceOf, warnOfProgram } from '../sources/index.ts';
import { addToTeam, apply, type Loss } from '../tasks/apply.ts';
import { awaitsApproval } from '../tasks/findings.ts';
import { MAX_TASKS } from '../tasks/graph.ts';
import { blockedNotice, tellLeader } from '../tasks/prompts.ts';
import { scopedAssignment, scopedTask, scopedTeam, type TaskScope } from '../tasks/scope.ts';
import { isWorker, teamEnvironment } from '../workspace/layout.ts';

export interface Addition {
  title: string;
  after?: readonly string[] | undefined;
  description?: string | undefined;
  verify?: string | undefined;
  changesTests?: string | undefined;
}

/** A task that is now open. `warning` is about a shutdown, a `--until` time that has passed, or about its check. */
export interface Opened {
  task: Task;
  warning?: string;
}

export async function addTask(ctx: Context, teamName: string | undefined, addition: Addition): Promise<Opened> {
  const title = oneLine(addition.title);
  if (title === '') throw new DroverError('usage', 'the task needs a title.');
  const draft = {
    title,
    description: plainText(addition.description ?? ''),
    after: [...new Set(addition.after)],
    status: 'open' as const,
    terms: termsOf(addition),
  };
  const found = await scopedTeam(ctx, teamName);
  await checkFence(ctx.db, ctx.caller);
  if (draft.terms?.verify) permitCheck(ctx.caller, found);
  const tasks = await listTasks(ctx.db, found.name);
  if (tasks.length >= MAX_TASKS) throw new DroverError('refused', `the team already has ${MAX_TASKS} tasks.`);
  const unknown = draft.after.find((id) => !tasks.some((task) => task.id === id));
  if (unknown !== undefined)
    throw new DroverError(
      'usage',
      `--after: there is no task ${JSON.stringify(unknown)}.`,
      'See the ids: drover task list',
    );
  refuseIfClosed(found);
  const given = await sourceOf(found).add(ctx, draft);
  return changeTeam(ctx, found.name, async (tx, team, by) => {
    const ids = new Set((await listTasks(tx, team.name)).map(({ id }) => id));
    let number = ids.size + 1;
    while (ids.has(String(number))) number++;
    const id = given ?? String(number);
    // The watchdog may have seen it in the source first.
    const added = ids.has(id) ? [] : [{ ...draft, id, mirror: given === null ? null : ('open' as const) }];
    await addToTeam(tx, team, added, () => `${nameOf(by)} added task ${id}: ${title}`);
    if (ids.has(id)) await updateTask(tx, team.name, id, { terms: draft.terms });
    const { task, warning: late } = await passDeadline(tx, team, id, by);
    const warning = present([late, warnOfProgram(draft.terms, teamEnvironment(ctx.home, team.name))]).join(' ');
    return { task, ...(warning && { warning }) };
  });
}

function termsOf({ verify, changesTests }: Addition): Terms | null {
  if (verify === undefined && changesTests === undefined) return null;
  return {
    ...(verify !== undefined && { verify: requireText(verify, '--verify needs a command.') }),
    ...(changesTests !== undefined && { changesTests: requireText(changesTests, '--changes-tests needs a reason.') }),
  };
}

/** Ends the planning of a goal, so that work can start. */
export async function sealPlan(ctx: Context, teamName: string | undefined): Promise<Task[]> {
  return changeTeam(ctx, (await scopedTeam(ctx, teamName)).name, async (tx, team, by) => {
    const tasks = await listTasks(tx, team.name);
    if (tasks.length === 0)
      throw new DroverError(
        'refused',
        'the plan has no tasks yet.',
        'Add one: drover task add "title" --description "details"',
      );
    if (team.sealed) return tasks;
    await updateTeam(tx, team.name, { sealed: true });
    await record(tx, aboutTeam(team), { event: 'sealed', text: `${nameOf(by)} sealed the plan` });
    return tasks;
  });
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
  const passed = `The team's --until time (${isoTime(until)}) has passed`;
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
async function changeTeam<T>(
  ctx: Context,
  name: string,
  change: (tx: Db, team: Team, by: Agent | null) => Promise<T>,
): Promise<T> {
  const result = await atomically(ctx.db, async (tx) => {
    await ctx.precondition(tx);
    const team = await getTeam(tx, name);
    refuseIfClosed(team);
    return change(tx, team, await checkFence(tx, ctx.caller));
  });
  await wakeWatchdog(ctx);
  return result;
}

function refuseIfClosed({ name, status, settings }: Team): void {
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

function nameOf(by: Agent | null): string {
  return by?.name ?? PERSON;
}
