import { findAgent } from '../../store/agents.ts';
import { aboutAgent, record } from '../../store/journal.ts';
import { operating } from '../../store/operator.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere, isShared } from '../../store/sharing.ts';
import { DroverError, describeError, isOutOfRoom, messageOf, Outage } from '../../system/errors.ts';
import { describeProcesses } from '../../system/processes.ts';
import type { Context } from '../context.ts';
import { launch, type Place } from '../launch/launch.ts';
import { markAwaitingRoom, markLaunchFailed, markSettled } from '../state.ts';
import { closeUsage } from '../usage/record.ts';
import { endAgentProcesses, findStrays, ownPanes, releasePane, saveScreens } from './halt.ts';

/**
 * Carries out whatever is pending for the agent. Each step can be repeated, so any process may finish what a
 * killed one began. A launch that fails throws, and leaves the agent `exited` unless a disk was full.
 */
export async function settle(ctx: Context, name: string, place?: Place): Promise<void> {
  const stored = isShared(ctx.db) && (await findAgent(ctx.db, name));
  if (stored && isElsewhere(ctx.db, stored)) return (await import('../hosts/ask.ts')).awaitSettled(ctx, stored);
  return operating(ctx.db, 'agents', name, async () => {
    for (let agent = await findAgent(ctx.db, name); agent?.pending; agent = await findAgent(ctx.db, name)) {
      if (agent.pending === 'launch') await launchOrFail(ctx, agent, place);
      else await stop(ctx, agent);
    }
  });
}

async function launchOrFail(ctx: Context, agent: Agent, place?: Place): Promise<void> {
  try {
    await launch(ctx, agent, place);
    await markSettled(ctx.db, agent);
  } catch (error) {
    if (error instanceof Outage) throw error;
    if (isOutOfRoom(error)) throw await postpone(ctx, agent, error);
    await markLaunchFailed(ctx.db, agent, `it could not be launched: ${describeError(error)}`);
    throw error;
  }
}

/** Leaves the launch pending, for the watchdog to try until there is room, and returns the error that says so. */
async function postpone(ctx: Context, agent: Agent, cause: unknown): Promise<DroverError> {
  const reason = 'a disk is full, so it will be launched once there is room';
  // The store may have no room either.
  await markAwaitingRoom(ctx.db, agent, reason, messageOf(cause)).catch(() => {});
  return new DroverError('failed', `agent "${agent.name}" has not started: ${reason}.`, messageOf(cause));
}

async function stop(ctx: Context, agent: Agent): Promise<void> {
  const ended = agent.pending === 'stop';
  // What an agent left running when it quit by choice may be meant to go on.
  const sweep = ended || agent.state === 'exited';
  await saveScreens(ctx, agent);
  const survivors = sweep ? (await endAgentProcesses(ctx, agent)).survivors : [];
  for (const pane of await ownPanes(ctx, agent)) await releasePane(ctx, agent, pane);
  await closeUsage(ctx, agent, agent.generation);
  const reason = survivors.length > 0 ? `these processes would not end: ${survivors.join(', ')}` : null;
  if (reason) await record(ctx.db, aboutAgent(agent), { event: 'survivors', text: reason });
  const strays = ended && agent.state !== 'stopped' ? findStrays(agent) : [];
  const text = `these began in its folder while it ran, and were left since they may be yours: ${describeProcesses(strays)}`;
  if (strays.length > 0) await record(ctx.db, aboutAgent(agent), { event: 'strays', text });
  await markSettled(ctx.db, agent, reason);
}
