import { openContext } from '../../src/agents/context.ts';
import { getTask, openAttempts } from '../../src/store/tasks.ts';
import { verifyAttempt } from '../../src/swarm/gates/accept.ts';
import { type DoneOptions, finishTask } from '../../src/swarm/gates/done.ts';
import type { Lab } from './lab.ts';

/** `task done` for a task of a stored team, and then the step that the watchdog would take. Returns the task. */
export async function handIn(lab: Lab, id: string, options: DoneOptions = {}) {
  const ctx = await openContext(lab.env);
  try {
    await finishTask(ctx, { id }, options);
    for (const attempt of await openAttempts(lab.db, { team: 't', task: id })) await verifyAttempt(ctx, attempt);
    return await getTask(lab.db, 't', id);
  } finally {
    await ctx.close();
  }
}
