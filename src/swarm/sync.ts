import type { Context } from '../agents/context.ts';
import { localAssignment, type TaskScope } from './scope.ts';
import { workspaceOf } from './workspace/index.ts';

export interface Synced {
  task: string;
  /** False when there was nothing new. */
  merged: boolean;
}

/** Merges the team's accepted work, and any earlier attempt's, into the worker's own branch. */
export async function syncTask(ctx: Context, scope: TaskScope): Promise<Synced> {
  const assignment = await localAssignment(ctx, scope);
  return { task: assignment.task.id, merged: await workspaceOf(assignment.team).bringIn(ctx, assignment) };
}
