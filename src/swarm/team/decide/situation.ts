import { existsSync } from 'node:fs';
import type { Allowances } from '../../../agents/allowance/allowance.ts';
import { readAllowances } from '../../../agents/allowance/read.ts';
import type { Context } from '../../../agents/context.ts';
import { listAgents } from '../../../store/agents.ts';
import { lastEntry } from '../../../store/journal.ts';
import { keptAttempts } from '../../../store/kept.ts';
import type { Agent, Attempt, Host, Team } from '../../../store/schema.ts';
import { finalizedPath } from '../../../system/home.ts';
import { availableMemoryMb } from '../../../system/memory.ts';
import { type TeamSnapshot, tickOf } from '../../tasks/snapshot.ts';

/** Everything that `decideTeam` may know. */
export interface TeamSituation extends TeamSnapshot {
  /** All the team's attempts, oldest first. */
  history: readonly Attempt[];
  hosts: readonly Host[];
  /** The other agents on the team's host that have or had a fault. They share logins and outages with its members. */
  neighbours: readonly Agent[];
  allowances: Allowances;
  finalized: boolean;
  shortOfMemory: boolean;
  timings: { tick: number; failover: number };
}

/** `agents` are those of the team's host, for a caller that has read them already. */
export async function readSituation(
  ctx: Context,
  snapshot: TeamSnapshot,
  agents?: readonly Agent[],
): Promise<TeamSituation> {
  const { team } = snapshot;
  const isNeighbour = ({ team: own, history }: Agent): boolean =>
    own !== team.name && (history.fault !== undefined || history.recoveredAt !== undefined);
  return {
    ...snapshot,
    attempts: await inQueueOrder(ctx, snapshot.attempts),
    history: await keptAttempts(ctx.db, team.name),
    hosts: await ctx.db.selectFrom('hosts').selectAll().execute(),
    neighbours: (agents ?? (await listAgents(ctx.db, { host: team.host }))).filter(isNeighbour),
    allowances: await readAllowances(ctx.db, snapshot.members, ctx.config.prices),
    finalized: isFinalized(ctx, team),
    shortOfMemory: team.host === ctx.home.host && availableMemoryMb() < ctx.config.limits.freeMemoryMb,
    timings: { tick: tickOf(ctx, team), failover: ctx.config.timings.failover },
  };
}

/** The hand-ins come last, in the order in which they were made. */
async function inQueueOrder({ db }: Context, attempts: readonly Attempt[]): Promise<Attempt[]> {
  const places = new Map<Attempt, number | null>();
  for (const each of attempts)
    if (each.phase === 'verifying') places.set(each, await lastEntry(db, each.agent, 'task-verifying'));
  return attempts.toSorted((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0));
}

/** Deleting the `.finalized` file asks for another report. */
export function isFinalized(ctx: Context, team: Team): boolean {
  const elsewhere = team.host !== ctx.home.host || team.status === 'archived';
  return team.verdict !== null && (elsewhere || existsSync(finalizedPath(ctx.home, team.name)));
}

export function isHeld({ team, hosts }: TeamSituation): boolean {
  return team.held || hosts.some(({ name, held }) => name === team.host && held);
}

/** Why the watchdog of that host starts nothing for the team, or null. */
export function pauseOn({ team, hosts }: TeamSituation, name: string): string | null {
  const { held, mode = 'on' } = hosts.find((host) => host.name === name) ?? {};
  const where = name === team.host ? '' : ` on host ${name}`;
  if (team.held) return `it is on hold (drover release ${team.name})`;
  if (held) return `every agent${where} is on hold (drover release)`;
  return mode === 'on' ? null : `the watchdog${where} is ${mode} (drover watchdog start)`;
}
