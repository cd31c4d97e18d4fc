import { checkFence, teamMeant } from '../../agents/caller.ts';
import type { Context } from '../../agents/context.ts';
import { getAgent } from '../../store/agents.ts';
import { owedAttempt } from '../../store/reviews.ts';
import type { Task, Team } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { getTask, heldAttempt, listTasks, openAttempts } from '../../store/tasks.ts';
import { listTeams } from '../../store/teams.ts';
import { DroverError } from '../../system/errors.ts';
import type { Assignment } from '../workspace/contract.ts';
import { isWorker } from '../workspace/layout.ts';
import { checkWasTold } from './release.ts';

/** Which team and task a `task` verb is about. Inside a member both default to its own. */
export interface TaskScope {
  team?: string | undefined;
  id?: string | undefined;
}

export function scopedTeam({ db, caller }: Context, name: string | undefined): Promise<Team> {
  return teamMeant(db, caller, name);
}

/** For a person in the morning, when the team may be shut down: by default, the only one with a task that is `meant`. */
export async function teamWith(ctx: Context, name: string | undefined, meant: (task: Task) => boolean): Promise<Team> {
  const found: Team[] = [];
  for (const team of name === undefined ? await listTeams(ctx.db) : [])
    if ((await listTasks(ctx.db, team.name)).some(meant)) found.push(team);
  if (found.length > 1)
    throw new DroverError('usage', `say which team with --team: ${found.map((team) => team.name).join(', ')}.`);
  return found[0] ?? scopedTeam(ctx, name);
}

export async function scopedTask(ctx: Context, scope: TaskScope): Promise<{ team: Team; task: Task }> {
  const team = await scopedTeam(ctx, scope.team);
  const own = async (name: string): Promise<string | undefined> =>
    ((await heldAttempt(ctx.db, name)) ?? (await owedAttempt(ctx.db, name)))?.task;
  const id = scope.id ?? (ctx.caller && (await own(ctx.caller.name)));
  if (id) return { team, task: await getTask(ctx.db, team.name, id) };
  if (!ctx.caller)
    throw new DroverError('usage', 'say which task, by its id.', `List them: drover task list --team ${team.name}`);
  throw new DroverError(
    'refused',
    'you have no task now.',
    'End your turn. When there is one for you, it will be sent to you.',
  );
}

/** The task with its open attempt. A worker gets only its own, and must name it until it has been told of it. */
export async function scopedAssignment(ctx: Context, scope: TaskScope, noChanges = false): Promise<Assignment> {
  const caller = await checkFence(ctx.db, ctx.caller);
  const { team, task } = await scopedTask(ctx, scope);
  const [attempt] = await openAttempts(ctx.db, { team: team.name, task: task.id });
  const held = attempt?.phase === 'working' || attempt?.phase === 'verifying' ? attempt : null;
  if (caller && isWorker(caller) && held?.agent !== caller.name) {
    throw new DroverError(
      'refused',
      `task ${task.id} is not yours; it is ${task.status}.`,
      'See your own task, if you have one: drover task show',
    );
  }
  if (!held)
    throw new DroverError(
      'refused',
      `task ${task.id} is ${task.status}, and no worker has it.`,
      `See it: drover task show ${task.id} --team ${team.name}`,
    );
  const worker = await getAgent(ctx.db, held.agent);
  if (caller && scope.id === undefined) await checkWasTold(ctx, worker, held, noChanges);
  return { team, task, attempt: held, worker };
}

/** `scopedAssignment` for a command that needs the worker's folder, and so must run on that host. */
export async function localAssignment(ctx: Context, scope: TaskScope, noChanges = false): Promise<Assignment> {
  const assignment = await scopedAssignment(ctx, scope, noChanges);
  const { task, worker } = assignment;
  if (isElsewhere(ctx.db, worker))
    throw new DroverError('refused', `task ${task.id} is being worked on on host ${worker.host}.`, 'Run this there.');
  return assignment;
}
