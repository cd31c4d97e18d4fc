import { checkFence } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { noteHeard } from '../mail/confirm.ts';
import type { Agent, Db } from '../store/schema.ts';
import { getTask, heldAttempt, listTasks } from '../store/tasks.ts';
import { getTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { guardStep } from '../subagents/guard.ts';
import { subagentRoster } from '../subagents/roster.ts';
import { trackSubagents } from '../subagents/track.ts';
import { taskBrief } from '../swarm/prompts.ts';

/**
 * Takes one event from an agent's program, and returns what the hook should print. An event is only a hint:
 * it wakes the watchdog, which reads the agent for itself.
 */
export async function takeHook(ctx: Context, providerName: string, event: string, payload: unknown): Promise<string> {
  const provider = ctx.provider(providerName);
  const facts = provider.readHook?.(event, payload) ?? {};
  const guard = provider.subagents?.guard;
  const step = guard?.read(event, payload);
  const agent = await checkFence(ctx.db, ctx.caller);
  if (agent && (step?.kind === 'launch' || facts.freshContext)) await trackSubagents(ctx, agent).catch(() => {});

  const reply = await atomically(ctx.db, async (tx) => {
    const refusal = step && (await guardStep(tx, agent, step));
    if (refusal) return guard?.refuse(step, refusal);
    if (!agent) return null;
    if (facts.prompt) await noteHeard(tx, agent.name, facts.prompt);
    if (!facts.freshContext) return null;
    const context = [await currentTask(tx, agent), await subagentRoster(tx, agent)].filter(Boolean).join('\n\n');
    return context && provider.hookReply?.(event, context);
  });
  if (agent) await wakeWatchdog(ctx);
  return reply ?? '';
}

/** A worker whose context was lost or summarised gets its task back in full. */
async function currentTask(db: Db, agent: Agent): Promise<string | null> {
  const attempt = await heldAttempt(db, agent.name);
  if (attempt?.phase !== 'working') return null;
  const [team, task] = [await getTeam(db, attempt.team), await getTask(db, attempt.team, attempt.task)];
  return `Your current drover task:\n\n${taskBrief(team, task, await listTasks(db, team.name))}`;
}
