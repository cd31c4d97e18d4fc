import { findAgent } from '../store/agents.ts';
import type { Agent, Db } from '../store/schema.ts';
import { CONFINED_VARIABLE } from '../system/environment.ts';
import { DroverError } from '../system/errors.ts';

export interface Caller {
  name: string;
  /** Null when the caller did not say. */
  generation: number | null;
  /** It called through its sandbox's socket. */
  confined?: boolean;
}

export function readCaller(env: NodeJS.ProcessEnv): Caller | null {
  if (!env.DROVER_AGENT) return null;
  const generation = env.DROVER_GENERATION ? Number(env.DROVER_GENERATION) : null;
  return { name: env.DROVER_AGENT, generation, ...(env[CONFINED_VARIABLE] && { confined: true }) };
}

/**
 * The calling agent, or null for a person. It refuses an agent that has since been replaced or stopped,
 * so call it in the same transaction as the write that it guards.
 */
export async function checkFence(db: Db, caller: Caller | null): Promise<Agent | null> {
  if (!caller) return null;
  const agent = await findAgent(db, caller.name);
  if (agent?.wanted === 'running' && (caller.generation ?? agent.generation) === agent.generation) return agent;
  const why = !agent
    ? 'drover has no such agent'
    : agent.wanted === 'running'
      ? `generation ${agent.generation} has replaced this one (${caller.generation})`
      : 'it has been stopped';
  throw new DroverError(
    'refused',
    `agent "${caller.name}" may not do that: ${why}.`,
    'Stop here and change nothing more.',
  );
}

/** For what only a person may decide. */
export function requirePerson(caller: Caller | null, what: string): void {
  if (!caller) return;
  throw new DroverError(
    'refused',
    `${what} is for a person, and this is agent "${caller.name}".`,
    'Tell your user what you need, and let them run it.',
  );
}

/** An open breaker waits for a person, or an agent could keep a crash loop going all night. */
export function requirePersonIfSpent(caller: Caller | null, { name, wanted, state, proven }: Agent): void {
  if (proven && wanted === 'stopped' && state === 'exited') requirePerson(caller, `closing the breaker of "${name}"`);
}

/** A sandbox reaches only itself and its own team. Any other agent could be told to do what the sandbox may not. */
export async function requireInReach(db: Db, caller: Caller | null, other: Agent): Promise<void> {
  if (!caller?.confined || other.name === caller.name) return;
  if (other.team !== null && other.team === (await findAgent(db, caller.name))?.team) return;
  throw new DroverError('refused', `"${other.name}" is outside your sandbox's team, so you cannot reach it.`);
}
