import { findAgent } from '../store/agents.ts';
import type { Agent, Db, Team } from '../store/schema.ts';
import { getTeam, listTeams } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { CONFINED_VARIABLE } from '../system/environment.ts';
import { DroverError } from '../system/errors.ts';
import type { Home } from '../system/home.ts';
import { processTable } from '../system/process-table.ts';

export interface Caller {
  name: string;
  /** Null when the caller did not say. */
  generation: number | null;
  /** It called through its sandbox's socket. */
  confined?: boolean;
}

type Acting = { db: Db; home: Home; caller: Caller | null };

export function readCaller(env: NodeJS.ProcessEnv): Caller | null {
  if (!env.DROVER_AGENT) return null;
  const generation = env.DROVER_GENERATION ? Number(env.DROVER_GENERATION) : null;
  return { name: env.DROVER_AGENT, generation, ...(env[CONFINED_VARIABLE] && { confined: true }) };
}

/** The variables that `readCaller` reads this caller from. */
export function identityOf({ name, generation }: Caller): Record<string, string> {
  return { DROVER_AGENT: name, DROVER_GENERATION: String(generation ?? '') };
}

/**
 * The agent that this process descends from, or else the one that its variables name. An adopted agent has no such
 * variables, and any agent can change its own.
 */
export async function findCaller(ctx: Acting): Promise<Caller | null> {
  const { db, home } = ctx;
  const agents = await db.selectFrom('agents').select(['name', 'placement']).where('host', '=', home.host).execute();
  let ancestor = processTable.one(process.ppid);
  while (ancestor) {
    const { pid, start, parent } = ancestor;
    const own = agents.find(({ placement }) => placement?.process.pid === pid && placement.process.start === start);
    if (own?.placement) return { ...ctx.caller, name: own.name, generation: own.placement.generation };
    ancestor = parent > 1 ? processTable.one(parent) : null;
  }
  return ctx.caller;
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

/** Runs `work` as one transaction, unless `checkFence` refuses the caller. `by` is null for a person. */
export function asCaller<T>(ctx: Acting, work: (tx: Db, by: Agent | null) => Promise<T>): Promise<T> {
  return atomically(ctx.db, async (tx) => work(tx, await checkFence(tx, ctx.caller)));
}

/** Inside a team, members know each other by the end of their names. */
export function fullName(caller: Agent | null, name: string): string {
  return caller?.team && /^(leader|agent-\d+)$/.test(name) ? `${caller.team}-${name}` : name;
}

/** The named team, else the caller's own, else the only one that is running or, with none running, shut down. */
export async function teamMeant(db: Db, caller: Caller | null, name: string | undefined): Promise<Team> {
  const meant = name ?? (caller && (await findAgent(db, caller.name))?.team);
  if (typeof meant === 'string') return getTeam(db, meant);
  const teams = await listTeams(db);
  const wanted = teams.some(({ status }) => status === 'running') ? 'running' : 'shutdown';
  const [only, ...others] = teams.filter(({ status }) => status === wanted);
  if (only && others.length === 0) return only;
  throw new DroverError('usage', 'say which team with --team.', 'List them: drover swarm status');
}
