import { getAgent, updateAgent } from '../../store/agents.ts';
import { aboutAgent, type NewEntry, record } from '../../store/journal.ts';
import { PERSON, withdrawMessages } from '../../store/messages.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { removeFolder } from '../../system/files.ts';
import { agentDir } from '../../system/home.ts';
import { checkFence } from '../caller.ts';
import type { Context } from '../context.ts';
import { buildCommand } from '../launch/command.ts';
import { loadEnvironment } from '../launch/environment.ts';
import { wakeWatchdog } from '../wake.ts';
import { requestLaunch, requestStop } from './intent.ts';
import { waitUntilUp } from './ready.ts';
import { settle } from './settle.ts';
import { isLive } from './spawn.ts';

/** Ends the agent and all that it started. Its conversation and mail are kept. */
export async function stopAgent(ctx: Context, name: string): Promise<Agent> {
  await atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    await requestStop(tx, await getAgent(tx, name), { event: 'stop', text: `stopped by ${asker(ctx)}` });
  });
  await wakeWatchdog(ctx);
  await settle(ctx, name);
  await wakeWatchdog(ctx);
  return getAgent(ctx.db, name);
}

/** The same for a person, who must not be told that it has stopped while some of its processes live on. */
export async function stopOrFail(ctx: Context, name: string): Promise<Agent> {
  const agent = await stopAgent(ctx, name);
  if (agent.reason) throw new DroverError('failed', `agent "${name}" is stopped, but ${agent.reason}.`);
  return agent;
}

/** Launches the agent again, ending it first if it runs, with its budgets renewed. Returns once it is up. */
export async function restartAgent(ctx: Context, name: string, options: { fresh?: boolean } = {}): Promise<Agent> {
  const agent = await getAgent(ctx.db, name);
  if (isElsewhere(ctx.db, agent)) return ctx.ask(agent.host, 'restart', { name, ...options });
  if (!agent.spec.restartable) {
    throw new DroverError(
      'refused',
      `agent "${name}" is only watched: drover does not know how to launch it.`,
      `Start it yourself, or run: drover spawn ${name}`,
    );
  }
  // A launch that is bound to fail must not cost a running agent.
  await buildCommand(ctx, agent, loadEnvironment(ctx.home, name));
  await atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    const entry: NewEntry = {
      event: 'restart',
      text: `restarted by ${asker(ctx)}${options.fresh ? ', in a new conversation' : ''}`,
    };
    const changes = { history: {}, ...(options.fresh && { conversation: null }) };
    await requestLaunch(tx, await getAgent(tx, name), entry, changes);
  });
  await wakeWatchdog(ctx);
  await settle(ctx, name);
  return waitUntilUp(ctx, name);
}

/** Forgets an agent that is not running. Its journal and the program's own transcript stay. */
export async function removeAgent(ctx: Context, name: string): Promise<void> {
  const refuseIfLive = (agent: Agent): void => {
    if (isLive(agent))
      throw new DroverError('refused', `agent "${name}" is running.`, `Stop it first: drover stop ${name}`);
  };
  const before = await getAgent(ctx.db, name);
  if (isElsewhere(ctx.db, before)) return ctx.ask(before.host, 'remove', { name });
  refuseIfLive(before);
  await stopAgent(ctx, name);
  await atomically(ctx.db, async (tx) => {
    const agent = await getAgent(tx, name);
    refuseIfLive(agent);
    await updateAgent(tx, agent, { wanted: 'removed' });
    await withdrawMessages(tx, name, () => true);
    await tx
      .updateTable('messages')
      .set({ status: 'doubtful' })
      .where('recipient', '=', name)
      .where('status', '=', 'unconfirmed')
      .execute();
    await record(tx, aboutAgent(agent), { event: 'remove', text: `removed by ${asker(ctx)}` });
    removeFolder(agentDir(ctx.home, name));
  });
}

function asker(ctx: Context): string {
  return ctx.caller?.name ?? PERSON;
}
