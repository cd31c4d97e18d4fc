import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Hono } from 'hono';
import { z } from 'zod';
import type { Context } from '../agents/context.ts';
import { readLeftBehind } from '../reports/night/teams.ts';
import { readPlan } from '../reports/review/plan.ts';
import { readReview, readReviewedTasks } from '../reports/review/read.ts';
import { noteTeamsShown } from '../reports/seen.ts';
import { redact, redactError } from '../store/redaction.ts';
import { type Decision, decide, refuseIfChanged, TASK_VERBS, TEAM_VERBS } from '../swarm/finish/decisions.ts';
import { DroverError, describeError } from '../system/errors.ts';
import { body } from './body.ts';

/** A decision that this server is carrying out, or has lately. */
export interface Action extends Pick<Decision, 'verb' | 'team' | 'task'> {
  id: string;
  state: 'running' | 'done' | 'failed';
  /** Why it takes a while, what came of it, or why it failed. */
  text: string;
}

/** A request waits so long for its action. One that runs verify goes on, and is followed through `/api/actions`. */
const REPLY_MS = 2000;
const KEPT_MS = 15 * 60_000;

const shown = z.object({
  commit: z.string().nullable(),
  version: z.string().optional(),
  note: z.string().optional(),
  title: z.string().optional(),
});

export function serveTeams(app: Hono, ctx: Context): void {
  const actions = new Set<Action>();

  const start = async (decision: Decision): Promise<Action> => {
    const { verb, team, task } = decision;
    // Only a decision shows that somebody is there: a page that is left open goes on asking for the review.
    await noteTeamsShown(ctx, [decision]);
    await refuseIfChanged(ctx.db, decision);
    if ([...actions].some((each) => each.state === 'running' && each.team === team && each.task === task))
      throw new DroverError('refused', `another action on ${task ? `task ${task}` : `team ${team}`} is under way.`);
    const action: Action = { id: randomUUID(), verb, team, task, state: 'running', text: '' };
    actions.add(action);
    const work = decide(ctx, decision, (text) => Object.assign(action, { text })).then(async (text) => {
      Object.assign(action, { state: 'done', text: await redact(ctx.db, { team }, text) });
    });
    work
      .catch(async (error) =>
        Object.assign(action, { text: describeError(await redactError(ctx.db, error)), state: 'failed' }),
      )
      .finally(() => setTimeout(() => actions.delete(action), KEPT_MS).unref());
    await Promise.race([work, sleep(REPLY_MS, null, { ref: false })]).catch((error: unknown) => {
      // The reply says so itself.
      actions.delete(action);
      throw error;
    });
    return action;
  };

  app.get('/api/actions', (c) => c.json([...actions]));
  app.get('/api/left-behind', async (c) => c.json(await readLeftBehind(ctx)));
  app.get('/api/teams/:team/review', async (c) => c.json(await readReview(ctx, c.req.param('team'))));
  app.get('/api/teams/:team/plan', async (c) => c.json(await readPlan(ctx, c.req.param('team'))));
  app.get('/api/teams/:team/tasks/:task', async (c) => {
    const [task] = await readReviewedTasks(ctx, c.req.param('team'), [c.req.param('task')]);
    return c.json(task);
  });
  for (const verb of [...TASK_VERBS, ...TEAM_VERBS]) {
    const isOnTask = TASK_VERBS.some((each) => each === verb);
    app.post(`/api/teams/:team${isOnTask ? '/tasks/:task' : ''}/${verb}`, async (c) => {
      const { team = '', task } = c.req.param() as { team?: string; task?: string };
      const action = await start({ ...(await body(c.req, shown)), verb, team, task });
      return c.json(action, action.state === 'running' ? 202 : 200);
    });
  }
}
