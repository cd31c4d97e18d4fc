import type { Context } from '../../agents/context.ts';
import type { BroughtIn } from '../workspace/contract.ts';
import { workspaceOf } from '../workspace/index.ts';
import { localAssignment, type TaskScope } from './scope.ts';

/** Merges the team's accepted work, and any earlier attempt's, into the worker's own branch. */
export async function syncTask(ctx: Context, scope: TaskScope): Promise<BroughtIn & { task: string }> {
  const assignment = await localAssignment(ctx, scope);
  return { task: assignment.task.id, ...(await workspaceOf(assignment.team).bringIn(ctx, assignment)) };
}
