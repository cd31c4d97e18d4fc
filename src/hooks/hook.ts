import { checkFence } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { noteHeard } from '../mail/confirm.ts';
import type { Agent, Db } from '../store/schema.ts';
import { getTask, heldAttempt, listTasks } from '../store/tasks.ts';
import { getTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { taskBrief } from '../swarm/prompts.ts';

/**
 * Takes one event from an agent's program, and returns what the hook should print. An event is only a hint:
 * it wakes the watchdog, which reads the agent for itself.
 */
export async function takeHook(ctx: Context, providerName: string, event: string, payload: unknown): Promise<string> {
  const provider = ctx.provider(providerName);
  const facts = provider.readHook?.(event, payload) ?? {};
  const context = await atomically(ctx.db, async (tx) => {
    const agent = await checkFence(tx, ctx.caller);
    if (!agent) return null;
    if (facts.prompt) await noteHeard(tx, agent.name, facts.prompt);
    return facts.freshContext ? currentTask(tx, agent) : null;
  });
  if (ctx.caller) await wakeWatchdog(ctx);
  return (context && provider.hookReply?.(event, context)) ?? '';
}

/** A worker whose context was lost or summarised gets its task back in full. */
async function currentTask(db: Db, agent: Agent): Promise<string | null> {
  const attempt = await heldAttempt(db, agent.name);
  if (attempt?.phase !== 'working') return null;
  const [team, task] = [await getTeam(db, attempt.team), await getTask(db, attempt.team, attempt.task)];
  return `Your current drover task:\n\n${taskBrief(team, task, await listTasks(db, team.name))}`;
}
