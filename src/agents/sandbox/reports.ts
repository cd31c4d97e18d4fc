import { findAgent } from '../../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import type { Agent } from '../../store/schema.ts';
import { checkFence } from '../caller.ts';
import { type Context, openContext } from '../context.ts';
import { requestRestart } from '../state.ts';
import { wakeWatchdog } from '../wake.ts';

// What a sandbox's parent process tells the store about its own agent.

/** It is told even of an agent that has been stopped, since a sandbox is looked at once more as it ends. */
export function alertOwner(text: string): Promise<void> {
  return asAgent((ctx, agent) => record(ctx.db, aboutAgent(agent), { event: 'sandbox', text }));
}

/** The agent did nothing wrong, so this spends none of its restarts. */
export function askForRestart(why: string): Promise<void> {
  const entry: NewEntry = { event: 'sandbox-renewed', text: `restarted, since ${why}` };
  return asAgent(async (ctx, agent) => {
    await checkFence(ctx.db, ctx.caller);
    await requestRestart(ctx.db, agent, { entry, changes: {}, cutOff: agent.state !== 'idle' });
  });
}

async function asAgent(work: (ctx: Context, agent: Agent) => Promise<unknown>): Promise<void> {
  const ctx = await openContext();
  try {
    const agent = ctx.caller && (await findAgent(ctx.db, ctx.caller.name));
    if (agent) await work(ctx, agent);
    await wakeWatchdog(ctx);
  } finally {
    await ctx.close();
  }
}
