import pLimit from 'p-limit';
import { getAgent } from '../../store/agents.ts';
import { getHost } from '../../store/hosts.ts';
import type { Agent } from '../../store/schema.ts';
import { atomically } from '../../store/transaction.ts';
import { waitFor } from '../../system/clock.ts';
import { formatDuration } from '../../system/duration.ts';
import { DroverError } from '../../system/errors.ts';
import { lastLines } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { Observer } from '../observe/observer.ts';
import { judge } from '../observe/verdict.ts';
import { markSeen, retire } from '../state.ts';
import { savedScreen, saveScreens } from './halt.ts';
import { settle } from './settle.ts';

const SHOWN_LINES = 15;

/** An empty screen does not show that a program printed nothing. */
export const EMPTY_SCREEN =
  'Its screen is empty. tmux can drop what a program prints just as it ends, so run the program by hand to see why.';

/** Programs that start together slow each other down, and some trip over their shared settings. */
export const STARTING_AT_ONCE = 4;

/** Returns a function that runs each agent's `start` when its turn comes. */
export function startingInTurn(ctx: Context): <T>(agent: { provider: string }, start: () => Promise<T>) => Promise<T> {
  const [together, alone] = [pLimit(STARTING_AT_ONCE), pLimit(1)];
  return ({ provider }, start) => (ctx.providers.get(provider)?.startsAlone ? alone : together)(start);
}

/** Waits until a launched agent is ready or blocked, and returns it. Throws if it dies first, or takes too long. */
export async function waitUntilUp(ctx: Context, name: string, observer = new Observer(ctx)): Promise<Agent> {
  const { start } = ctx.config.timings;
  const agent = await waitFor(() => checkUp(ctx, observer, name), start, 100);
  if (agent) return agent;
  throw new DroverError(
    'timeout',
    `agent "${name}" is still starting after ${formatDuration(start)}. It has been left running.`,
    `See it: drover peek ${name}`,
  );
}

async function checkUp(ctx: Context, observer: Observer, name: string): Promise<Agent | null> {
  const agent = await getAgent(ctx.db, name);
  if (agent.pending) return null;
  if (agent.wanted !== 'running') throw diedError(ctx, agent);
  const evidence = await observer.look(agent);
  const now = Date.now();
  const verdict = judge(agent, evidence, ctx.config.timings, now);
  const { state, reason, resetsAt, background } = verdict;
  if (evidence.kind === 'ended' || evidence.kind === 'gone') {
    await noteEnd(ctx, agent, state === 'stopped' ? state : 'exited', reason ?? 'it ended');
    return null;
  }
  if (evidence.kind === 'doubt' || state === 'starting') return null;
  // The watchdog is about to answer that question.
  const trusting = agent.spec.trust && evidence.reading.dialog?.kind === 'trust';
  if (trusting && now - evidence.changed.latest < ctx.config.timings.confirm) return null;

  const seen = { state, reason, resetsAt, background, since: now };
  await atomically(ctx.db, async (tx) => {
    const stored = await getAgent(tx, name);
    const fresh = stored.wanted === 'running' && stored.state !== state;
    await markSeen(tx, { ...agent, state: stored.state }, verdict.rule, { proven: true, ...(fresh && seen) });
  });
  return { ...agent, ...seen };
}

/** One that has come up before is the watchdog's to restart, as after any crash. Any other is retired, with an alert. */
async function noteEnd(ctx: Context, seen: Agent, state: 'stopped' | 'exited', reason: string): Promise<void> {
  // The watchdog may have seen it come up, or end, during the look.
  const agent = await getAgent(ctx.db, seen.name);
  if (agent.generation !== seen.generation || agent.wanted !== 'running') return;
  if (state === 'stopped' || !agent.proven || (await getHost(ctx.db, agent.host)).mode === 'stopped') {
    if (await retire(ctx.db, agent, state, reason, true)) await settle(ctx, agent.name);
  } else if (agent.state === 'exited' || agent.state === 'lost') {
    // The watchdog has seen it too, and has not restarted it at once.
    await saveScreens(ctx, agent);
    throw diedError(ctx, agent, `The watchdog goes on looking after it: drover status ${agent.name}`);
  }
}

function diedError(ctx: Context, agent: Agent, ...hints: string[]): DroverError {
  // It was told to stop, as by its team's shutdown, so its screen explains nothing.
  if (agent.wanted !== 'running' && agent.reason === null)
    return new DroverError(
      'failed',
      `agent "${agent.name}" did not start: it was stopped.`,
      `See why: drover log ${agent.name}`,
    );
  const screen = lastLines((savedScreen(ctx.home, agent.name) ?? '').replace(/\n{2,}/g, '\n'), SHOWN_LINES);
  const shown = screen === '' ? [EMPTY_SCREEN] : ['Its last lines:', ...screen.split('\n').map((line) => `| ${line}`)];
  return new DroverError('failed', `agent "${agent.name}" did not start: ${agent.reason}.`, ...shown, ...hints);
}
