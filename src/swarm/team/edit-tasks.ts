import { checkFence } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { permitCheck } from '../../agents/permit.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Agent, Db, Task, Team } from '../../store/schema.ts';
import type { Terms } from '../../store/tables/checks.ts';
import { getTask, listAttempts, listTasks, openAttempts, updateTask } from '../../store/tasks.ts';
import { awaitsPlan, planApproval, reopenTeam, updateTeam } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import { shellQuote } from '../../system/shell.ts';
import { oneLine, plainText, present, requireText } from '../../system/text.ts';
import { sourceOf, warnOfProgram } from '../sources/index.ts';
import { addToTeam } from '../tasks/apply.ts';
import { findFault, MAX_TASKS } from '../tasks/graph.ts';
import { scopedTask, scopedTeam, type TaskScope } from '../tasks/scope.ts';
import { teamEnvironment } from '../workspace/layout.ts';
import { holdForPerson } from './plan-approval.ts';
import { changeTeam, nameOf, noteSetAside, type Opened, passDeadline, refuseIfClosed } from './planning.ts';

const TASK_ID = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u;

// Adding, editing and removing tasks: what they say, and never how they stand.

/** What is left out stays as it is. In an edit, an empty `verify` or `changesTests` takes that away. */
export interface Wording {
  title?: string | undefined;
  after?: readonly string[] | undefined;
  description?: string | undefined;
  verify?: string | undefined;
  changesTests?: string | undefined;
}

export type Addition = Wording & { title: string; id?: string | undefined };

/** Each task is read at every step of its team, and bd is given a description as one argument. */
const MAX_DESCRIPTION_BYTES = 100_000;
/** drover makes such ids from a cause, and takes a task with one for that cause having been dealt with. */
const OWN_ID = /^(base|pushed|check)-(.*-)?[0-9a-f]{7}$|^(comment|review)-\d+$/;

export async function addTask(ctx: Context, teamName: string | undefined, addition: Addition): Promise<Opened> {
  if (addition.verify !== undefined) requireText(addition.verify, '--verify needs a command.');
  if (addition.changesTests !== undefined) requireText(addition.changesTests, '--changes-tests needs a reason.');
  const blank = { title: '', description: '', after: [], terms: null };
  const draft = { ...reworded(blank, addition), status: 'open' as const };
  const found = await scopedTeam(ctx, teamName);
  await checkFence(ctx.db, ctx.caller);
  if (draft.terms?.verify) permitCheck(ctx.caller, found);
  const tasks = await listTasks(ctx.db, found.name);
  if (tasks.length >= MAX_TASKS) throw new DroverError('refused', `the team already has ${MAX_TASKS} tasks.`);
  checkAfter(tasks, draft.after);
  if (addition.id !== undefined) checkId(found, addition.id);
  refuseIfClosed(found);
  const given = await sourceOf(found).add(ctx, draft);
  return changeTeam(ctx, found.name, async (tx, team, by) => {
    const now = await listTasks(tx, team.name);
    checkAfter(now, draft.after);
    const ids = new Set(now.map(({ id }) => id));
    let number = ids.size + 1;
    while (ids.has(String(number))) number++;
    const id = given ?? addition.id ?? String(number);
    if (given === null && ids.has(id))
      throw new DroverError('usage', `--id: there is a task "${id}" already.`, `To change it: drover task edit ${id}`);
    // The watchdog may have seen it in the source first.
    const added = ids.has(id) ? [] : [{ ...draft, id, mirror: given === null ? null : ('open' as const) }];
    await addToTeam(tx, team, added, () => `${nameOf(by)} added task ${id}: ${draft.title}`);
    if (ids.has(id)) await updateTask(tx, team.name, id, { terms: draft.terms });
    await noteAuthor(tx, team, id, !by);
    const held = by && planApproval(team) === 'given' && (await holdForPerson(ctx, tx, team, id, by));
    const { task, warning: late } = await passDeadline(tx, team, id, by);
    return opened(task, held || late, warnOfProgram(draft.terms, teamEnvironment(ctx.home, team.name)));
  });
}

/** Changes a task that no worker has, and that is not done. */
export async function editTask(ctx: Context, scope: TaskScope, wording: Wording): Promise<Opened> {
  const { title, description, after, verify, changesTests } = wording;
  if ([title, description, after, verify, changesTests].every((each) => each === undefined))
    throw new DroverError('usage', 'say what to change: --title, --description, --after, --verify or --changes-tests.');
  const { team: found, task: named } = await scopedTask(ctx, scope);
  if (verify) permitCheck(ctx.caller, found);
  if (sourceOf(found).tracker && (title ?? description ?? after) !== undefined)
    throw keptByBeads(named, 'its title, description and prerequisites', `bd update ${shellQuote(named.id)}`);
  return changeTeam(ctx, found.name, async (tx, team, by) => {
    const task = await changeable(tx, team, named.id, by);
    const next = reworded(task, wording);
    const tasks = (await listTasks(tx, team.name)).map((each) => (each.id === task.id ? { ...each, ...next } : each));
    checkAfter(tasks, after ?? []);
    const fault = after && findFault(tasks);
    if (fault) throw new DroverError('usage', `--after: ${fault.why}`);
    const changes = describeChanges(task, next);
    if (changes.length === 0) return { task };
    await updateTask(tx, team.name, task.id, next);
    await noteAuthor(tx, team, task.id, !by);
    await noteChange(tx, team, 'task-edited', `${nameOf(by)} changed task ${task.id}: ${changes.join('; ')}`);
    const blocked =
      task.status !== 'open' &&
      `Task ${task.id} is still ${task.status}. To start it: drover task retry ${shellQuote(task.id)} --team ${team.name}`;
    const missing = verify && warnOfProgram(next.terms, teamEnvironment(ctx.home, team.name));
    return opened({ ...task, ...next }, blocked, missing);
  });
}

/** Deletes a task that no worker has ever had. Those that came after it take over its prerequisites. */
export async function removeTask(ctx: Context, scope: TaskScope): Promise<{ task: Task; followers: string[] }> {
  const { team: found, task: named } = await scopedTask(ctx, scope);
  const skip = `drover task skip ${shellQuote(named.id)} --team ${found.name}`;
  if (sourceOf(found).tracker) throw keptByBeads(named, 'the list of tasks', skip);
  return changeTeam(ctx, found.name, async (tx, team, by) => {
    const task = await changeable(tx, team, named.id, by);
    if ((await listAttempts(tx, team.name)).some((attempt) => attempt.task === task.id))
      throw new DroverError('refused', `task ${task.id} has been worked on, so it stays.`, `Give it up: ${skip}`);
    const tasks = await listTasks(tx, team.name);
    if (team.sealed && tasks.length === 1)
      throw new DroverError('refused', `task ${task.id} is the team's only one.`, `Give it up: ${skip}`);
    const followers = tasks.filter(({ after }) => after.includes(task.id));
    for (const { id, after } of followers) {
      if (by) await changeable(tx, team, id, by);
      const inherited = after.flatMap((each) => (each === task.id ? task.after : each));
      await updateTask(tx, team.name, id, { after: [...new Set(inherited)] });
    }
    await tx.deleteFrom('tasks').where('team', '=', team.name).where('id', '=', task.id).execute();
    await noteSetAside(tx, team.name, task.id, false);
    await noteChange(tx, team, 'task-removed', `${nameOf(by)} removed task ${task.id}: ${task.title}`);
    return { task, followers: followers.map(({ id }) => id) };
  });
}

type Words = Pick<Task, 'title' | 'description' | 'after' | 'terms'>;

function reworded(old: Words, wording: Wording): Words {
  const title = oneLine(wording.title ?? old.title);
  if (title === '') throw new DroverError('usage', 'the task needs a title.');
  if (Buffer.byteLength(wording.description ?? '') > MAX_DESCRIPTION_BYTES) {
    const hint = 'Commit the text as a file, and name that in the description.';
    throw new DroverError('usage', `a description may have at most ${MAX_DESCRIPTION_BYTES / 1000} kB.`, hint);
  }
  const terms: Terms = { ...old.terms };
  for (const term of ['verify', 'changesTests'] as const) {
    const value = plainText(wording[term] ?? terms[term] ?? '').trim();
    if (value === '') delete terms[term];
    else terms[term] = value;
  }
  return {
    title,
    description: plainText(wording.description ?? old.description),
    after: [...new Set(wording.after ?? old.after)],
    terms: Object.keys(terms).length > 0 ? terms : null,
  };
}

function describeChanges(old: Words, next: Words): string[] {
  const change = (what: string, from = '', to = ''): string | false =>
    from !== to && `${what} from "${oneLine(from, 200)}" to "${oneLine(to, 200)}"`;
  return present([
    change('its title', old.title, next.title),
    old.description !== next.description && 'its description',
    change('its prerequisites', old.after.join(', '), next.after.join(', ')),
    change('its check', old.terms?.verify, next.terms?.verify),
    change('its leave to change tests', old.terms?.changesTests, next.terms?.changesTests),
  ]);
}

/**
 * The task, if `by` may change it now. An agent may change only the draft of a goal's plan, so no check that work will
 * face is ever weakened by one.
 */
async function changeable(tx: Db, team: Team, id: string, by: Agent | null): Promise<Task> {
  const task = await getTask(tx, team.name, id);
  const named = `${shellQuote(id)} --team ${team.name}`;
  const refuse = (why: string, hint: string): DroverError => new DroverError('refused', why, hint);
  if (by && !awaitsPlan(team))
    throw refuse(
      'the plan is sealed, so only a person can change its tasks.',
      'You can add a task, answer a blocked one with `drover task retry ID --note`, or ask to skip one.',
    );
  if (by && team.source.kind === 'goal' && team.source.byPerson?.includes(id))
    throw refuse(`a person wrote or changed task ${id}, so only a person can change it.`, 'Plan around it.');
  if (task.status === 'done')
    throw refuse(`task ${id} is done.`, `Have it done again: drover task reject ${named} --note "…"`);
  // Its worker could hand it in without having read the change.
  if ((await openAttempts(tx, { team: team.name, task: id })).some(({ phase }) => phase !== 'releasing'))
    throw refuse(
      `a worker has task ${id}.`,
      `Take it back, which saves its work, then change it and retry it: drover task block ${named} --reason "…"`,
    );
  return task;
}

function checkAfter(tasks: readonly Task[], after: readonly string[]): void {
  const unknown = after.find((id) => !tasks.some((task) => task.id === id));
  if (unknown === undefined) return;
  throw new DroverError(
    'usage',
    `--after: there is no task ${JSON.stringify(unknown)}.`,
    'See the ids: drover task list',
  );
}

function checkId(team: Team, id: string): void {
  const fault = present([
    sourceOf(team).tracker && 'bd gives each bead its id, so leave it out.',
    !TASK_ID.test(id) &&
      `${JSON.stringify(id)} is not one word of up to 64 letters, digits, dots, dashes and underscores.`,
    OWN_ID.test(id) && `ids such as "${id}" are kept for the tasks that drover adds itself.`,
  ])[0];
  if (fault) throw new DroverError('usage', `--id: ${fault}`);
}

function keptByBeads({ id }: Task, what: string, command: string): DroverError {
  return new DroverError('refused', `task ${id} is a bead, and bd keeps ${what}.`, `Use: ${command}`);
}

/** Keeps the list of the drafted tasks that a person has written or changed. */
async function noteAuthor(tx: Db, { name, source, sealed }: Team, id: string, isPerson: boolean): Promise<void> {
  if (source.kind !== 'goal' || sealed) return;
  const others = source.byPerson?.filter((each) => each !== id) ?? [];
  await updateTeam(tx, name, { source: { ...source, byPerson: isPerson ? [...others, id] : others } });
}

async function noteChange(tx: Db, team: Team, event: 'task-edited' | 'task-removed', text: string): Promise<void> {
  await record(tx, aboutTeam(team), { event, text });
  await reopenTeam(tx, team.name);
}

function opened(task: Task, ...warnings: (string | false | null | undefined)[]): Opened {
  const warning = present(warnings).join(' ');
  return { task, ...(warning && { warning }) };
}
