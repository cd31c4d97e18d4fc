import pLimit from 'p-limit';
import { getAgent, listAgents } from '../../store/agents.ts';
import type { NewEntry } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Agent } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { checkFence } from '../caller.ts';
import type { Context } from '../context.ts';
import { currentStates } from '../observe/current.ts';
import { wakeWatchdog } from '../wake.ts';
import { STARTING_AT_ONCE, waitUntilUp } from './ready.ts';
import { requestRestart } from './restart-request.ts';
import { settle } from './settle.ts';

/** Relaunches the named agent, or every one on this machine, if it is lost. One that fails does not stop the rest. */
export async function restoreAgents(ctx: Context, name?: string): Promise<{ restored: Agent[]; failures: unknown[] }> {
  const stored =
    name === undefined ? await listAgents(ctx.db, { host: ctx.home.host }) : [await getAgent(ctx.db, name)];
  const far = stored.find((agent) => isElsewhere(ctx.db, agent));
  if (far) return { restored: await ctx.ask(far.host, 'restore', { name: far.name }), failures: [] };
  const agents = await currentStates(ctx, stored);
  if (name !== undefined && agents[0]?.wanted !== 'running') {
    throw new DroverError(
      'refused',
      `agent "${name}" is ${agents[0]?.state}, not lost.`,
      `Resume it: drover restart ${name}`,
    );
  }
  const limit = pLimit(STARTING_AT_ONCE);
  const tried = new Set<string>();
  const isDue = (each: Agent): boolean => each.state === 'lost' && each.wanted === 'running' && !tried.has(each.name);
  const results: PromiseSettledResult<Agent>[] = [];
  // One whose process outlives its server for a moment is found lost later, and the alert for all has gone out by then.
  for (let lost = agents.filter(isDue); lost.length > 0; ) {
    for (const agent of lost) tried.add(agent.name);
    results.push(...(await Promise.allSettled(lost.map((agent) => limit(() => restore(ctx, agent))))));
    const all = name === undefined ? await listAgents(ctx.db, { host: ctx.home.host }) : [];
    lost = (await currentStates(ctx, all)).filter(isDue);
  }
  return {
    restored: results.flatMap((result) => (result.status === 'fulfilled' ? result.value : [])),
    failures: results.flatMap((result) => (result.status === 'rejected' ? result.reason : [])),
  };
}

async function restore(ctx: Context, agent: Agent): Promise<Agent> {
  if (!agent.spec.restartable) {
    throw new DroverError('refused', `agent "${agent.name}" is only watched: drover does not know how to launch it.`);
  }
  await atomically(ctx.db, async (tx) => {
    await checkFence(tx, ctx.caller);
    const entry: NewEntry = { event: 'restore', text: `restored by ${ctx.caller?.name ?? PERSON}` };
    const cutOff = agent.history.midTurn ?? false;
    await requestRestart(tx, agent, { entry, changes: { history: {} }, cutOff });
  });
  await wakeWatchdog(ctx);
  await settle(ctx, agent.name);
  return waitUntilUp(ctx, agent.name);
}
