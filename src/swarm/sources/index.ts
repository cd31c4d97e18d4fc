import { resolve } from 'node:path';
import type { Context } from '../../agents/context.ts';
import type { Environment } from '../../providers/provider.ts';
import type { Attempt, Task, TaskSource, Team } from '../../store/schema.ts';
import type { NewTask } from '../../store/tasks.ts';
import { DroverError } from '../../system/errors.ts';
import { plainText } from '../../system/text.ts';
import { type EpicTeam, withTracker } from './beads/tracker.ts';

// Where a team's tasks come from. A plan or a goal is read once; an epic goes on living in bd, and is kept in step.
// The readers load only when they are used, since workers run the `task` commands all the time.

export type SourceRequest = Exclude<TaskSource, { kind: 'epic' }> | { kind: 'epic'; epic: string };

/** What a team starts with. */
export interface Opening {
  source: TaskSource;
  /** Text for every worker. */
  preamble: string;
  tasks: NewTask[];
  warnings: string[];
}

/** Reads and checks a source. It changes nothing. */
export async function readSource(ctx: Context, asked: SourceRequest, repo: string, env: Environment): Promise<Opening> {
  switch (asked.kind) {
    case 'epic':
      return (await import('./beads/start.ts')).readEpic(ctx, asked.epic, repo, env);
    case 'goal':
      if (asked.goal.trim() === '') throw new DroverError('usage', 'the goal is empty.');
      return { source: asked, preamble: `The team's goal: ${plainText(asked.goal)}`, tasks: [], warnings: [] };
    case 'plan': {
      const plan = (await import('./plan.ts')).readPlan(asked.file);
      const tasks = plan.tasks.map(({ done, ...task }): NewTask => ({ ...task, status: done ? 'done' : 'open' }));
      return { source: { kind: 'plan', file: resolve(asked.file) }, preamble: plan.preamble, tasks, warnings: [] };
    }
  }
}

/** Makes the team known to its source, and returns the source as it then is. */
export async function registerTeam(ctx: Context, team: Team): Promise<TaskSource> {
  if (!hasEpic(team)) return team.source;
  return { ...team.source, swarm: await withTracker(ctx, team, (bd) => bd.createSwarm(team.source.epic)) };
}

/** Takes a task for a worker in its source. Returns why it cannot be had, or null. */
export async function claimInSource(ctx: Context, team: Team, task: Task, attempt: Attempt): Promise<string | null> {
  if (!hasEpic(team)) return null;
  const owned = task.mirror === 'claimed' || task.mirror === 'parked';
  return (await import('./beads/start.ts')).claimBead(ctx, team, attempt, owned);
}

/** Adds a task to a source that gives its own ids, and returns that id; null for any other source. */
export async function addToSource(ctx: Context, team: Team, task: Omit<NewTask, 'id'>): Promise<string | null> {
  return hasEpic(team) ? (await withTracker(ctx, team, (bd) => bd.create(team.source.epic, task))).id : null;
}

/** Brings the tasks and their source into agreement. Never throws for a source that fails. */
export async function followSource(ctx: Context, team: Team): Promise<void> {
  if (!hasEpic(team)) return;
  if (team.settings.takenOver) await (await import('../../compat/ainb/mirror.ts')).mirrorEpic(ctx, team);
  else await (await import('./beads/follow.ts')).followEpic(ctx, team);
}

/** Whether the task's source has yet to show what became of it. */
export function isUnreported({ status, mirror }: Pick<Task, 'status' | 'mirror'>): boolean {
  if (mirror === null || status === 'in_progress' || status === 'verifying') return false;
  if (status === 'done') return mirror !== 'closed' && mirror !== 'closed-elsewhere' && mirror !== 'reopened';
  return mirror === 'claimed' || mirror === (status === 'blocked' ? 'open' : 'parked');
}

/** What a member needs so that its own calls reach the same source, under its own name. */
export function sourceEnvironment({ source }: Team, member: string): Environment {
  return source.kind === 'epic' ? { BEADS_DIR: source.dir, BEADS_ACTOR: member } : {};
}

function hasEpic(team: Team): team is EpicTeam {
  return team.source.kind === 'epic';
}
