import { getAgent, listAgents } from '../../store/agents.ts';
import type { NewEntry } from '../../store/journal.ts';
import { PERSON } from '../../store/messages.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { DroverError } from '../../system/errors.ts';
import { removeFolder } from '../../system/files.ts';
import { agentDir } from '../../system/home.ts';
import { asCaller } from '../caller.ts';
import type { Context } from '../context.ts';
import { buildCommand } from '../launch/command.ts';
import { loadEnvironment, renewSshAgent } from '../launch/environment.ts';
import { currentStates } from '../observe/current.ts';
import { markRemoved, requestLaunch, requestRestart, requestStop } from '../state.ts';
import { wakeWatchdog } from '../wake.ts';
import { startingInTurn, waitUntilUp } from './ready.ts';
import { settle } from './settle.ts';
import { isLive, refuseIfTeamEnded } from './spawn.ts';

/** Ends the agent and all that it started. Its conversation and mail are kept. */
export async function stopAgent(ctx: Context, name: string): Promise<Agent> {
  await asCaller(ctx, async (tx) => {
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
  const text = `restarted by ${asker(ctx)}${options.fresh ? ', in a new conversation' : ''}`;
  const changes = options.fresh
    ? { history: {}, conversation: null }
    : { history: { question: agent.history.question } };
  return relaunch(ctx, agent, async (tx) =>
    requestLaunch(tx, await getAgent(tx, name), { event: 'restart', text }, changes),
  );
}

/** Forgets an agent that is not running. Its journal and the program's own transcript stay. */
export async function removeAgent(ctx: Context, name: string): Promise<void> {
  const refuseIfLive = (agent: Agent): void => {
    if (isLive(agent))
      throw new DroverError('refused', `agent "${name}" is running.`, `Stop it first: drover stop ${name}`);
  };
  const before = await getAgent(ctx.db, name);
  if (isElsewhere(ctx.db, before)) return void (await ctx.ask(before.host, 'remove', { name }));
  refuseIfLive(before);
  await stopAgent(ctx, name);
  await atomically(ctx.db, async (tx) => {
    const agent = await getAgent(tx, name);
    refuseIfLive(agent);
    await markRemoved(tx, agent, `removed by ${asker(ctx)}`);
    await tx
      .updateTable('messages')
      .set({ status: 'doubtful' })
      .where('recipient', '=', name)
      .where('status', '=', 'unconfirmed')
      .execute();
    await removeFolder(agentDir(ctx.home, name));
  });
}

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
  const inTurn = startingInTurn(ctx);
  const tried = new Set<string>();
  const isDue = (each: Agent): boolean => each.state === 'lost' && each.wanted === 'running' && !tried.has(each.name);
  const results: PromiseSettledResult<Agent>[] = [];
  // Look again after each round: an agent whose process outlives its tmux server for a moment is found lost only later.
  for (let lost = agents.filter(isDue); lost.length > 0; ) {
    for (const agent of lost) tried.add(agent.name);
    results.push(...(await Promise.allSettled(lost.map((agent) => inTurn(agent, () => restore(ctx, agent))))));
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
  const entry: NewEntry = { event: 'restore', text: `restored by ${asker(ctx)}` };
  const { midTurn: cutOff = false, turn, question } = agent.history;
  return relaunch(ctx, agent, (tx) =>
    requestRestart(tx, agent, { entry, changes: { history: { turn, question } }, cutOff }),
  );
}

/** Stores the `request` for a launch, carries it out, and returns once the agent is up. */
async function relaunch(ctx: Context, agent: Agent, request: (tx: Db) => Promise<unknown>): Promise<Agent> {
  await asCaller(ctx, async (tx) => {
    await refuseIfTeamEnded(tx, agent);
    await request(tx);
    renewSshAgent(ctx.home, agent.name);
  });
  await wakeWatchdog(ctx);
  await settle(ctx, agent.name);
  return waitUntilUp(ctx, agent.name);
}

function asker(ctx: Context): string {
  return ctx.caller?.name ?? PERSON;
}
