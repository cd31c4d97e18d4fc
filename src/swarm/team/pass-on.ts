import type { Context } from '../../agents/context.ts';
import { listAgents, updateAgent } from '../../store/agents.ts';
import type { Agent, Attempt, Db, Task } from '../../store/schema.ts';
import { getTask } from '../../store/tasks.ts';
import { apply } from '../tasks/apply.ts';
import { isWorker } from '../workspace/layout.ts';

/** Whether the task was taken from this worker for going in circles. A person's `task retry` forgives that. */
export function hasCircledOn({ history }: Agent, task: Task): boolean {
  return task.attempts > 0 && (history.circledOn?.includes(task.id) ?? false);
}

/** Puts the task in the pool for a worker that has not gone in circles on it. False if the team has none. */
export async function passOn(ctx: Context, tx: Db, worker: Agent, attempt: Attempt, reason: string): Promise<boolean> {
  const task = await getTask(tx, attempt.team, attempt.task);
  const others = (await listAgents(tx, { team: attempt.team })).filter(
    (each) => isWorker(each) && each.name !== worker.name && each.wanted === 'running' && each.state !== 'lost',
  );
  if (others.every((each) => hasCircledOn(each, task))) return false;
  const circledOn = [...(worker.history.circledOn ?? []), task.id];
  await updateAgent(tx, worker, { history: { ...worker.history, circledOn } });
  await apply(ctx, tx, attempt, { kind: 'released', reason, tellWorker: true });
  return true;
}
