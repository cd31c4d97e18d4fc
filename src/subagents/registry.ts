// The protocol's verbs. Each reads, checks and writes in one transaction, so racing callers take turns.
import { asCaller, checkFence } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import type { Db, Subagent, SubagentStatus, SubagentTold } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import { shellQuote } from '../system/shell.ts';
import { isAtCap, reportCap } from './cap.ts';
import { allowanceOf, DEFAULT_CLASS } from './classes.ts';
import { absolutePath, checkField, checkMinutes, checkSubagentName, inMinutes } from './input.ts';
import { addRow, changeRow, isOpen, labelOf, listRows, type Registry, withdrawMail } from './rows.ts';

interface Identity {
  agentId?: string;
  sessionId?: string;
  transcript?: string;
}

interface Target {
  name: string;
  gen: number;
  /** Why, for the journal and the report at the cap. */
  note?: string;
}

export interface SpawnRequest extends Identity {
  name: string;
  task: string;
  class?: string;
  deadlineMin?: number;
  force?: boolean;
}

export type UpdateRequest = Target & Identity & { status?: SubagentStatus };
export type ExtendRequest = Target & { minutes: number };
export type FenceRequest = Omit<Target, 'gen'> & { gen?: number };

export async function spawnSubagent(ctx: Context, registry: Registry, request: SpawnRequest): Promise<Subagent> {
  const { deadlineMin, force } = request;
  const name = checkSubagentName(request.name);
  const fields = {
    ...identityIn(request),
    task: checkField(request.task, 'the task'),
    class: checkField(request.class ?? DEFAULT_CLASS, 'the class'),
  };
  const allowed =
    deadlineMin === undefined ? allowanceOf(ctx.config, fields.class) : checkMinutes(deadlineMin, 'the deadline');

  const outcome = await writing(ctx, registry, async (tx) => {
    const generations = await listRows(tx, registry, name);
    const last = generations.at(-1);
    if (last && isOpen(last)) throw stillOpen(last);
    const atCap = isAtCap(generations);
    // Returned rather than thrown, so that the alert is kept.
    if (atCap && !force) return reportCap(tx, registry, generations);
    const now = Date.now();
    const row = { ...fields, name, gen: (last?.gen ?? 0) + 1, spawnedAt: now, deadlineAt: now + allowed };
    const text = `spawned with ${inMinutes(allowed)}m${atCap ? ', forced past the limit by a person' : ''}`;
    return addRow(tx, registry, row, { event: 'spawn', text });
  });
  if (typeof outcome === 'string') throw new DroverError('refused', outcome);
  return outcome;
}

export function updateSubagent(ctx: Context, registry: Registry, request: UpdateRequest): Promise<Subagent> {
  const { status } = request;
  const identity = identityIn(request);
  if (status === undefined && Object.keys(identity).length === 0) {
    throw new DroverError('usage', 'give at least one of --status, --agent-id, --session-id and --transcript.');
  }
  return writing(ctx, registry, async (tx) => {
    const row = await currentRow(tx, registry, request);
    if (!isOpen(row)) {
      if (status === row.status && Object.keys(identity).length === 0) return row;
      throw closed(row);
    }
    if (status === undefined) return changeRow(tx, registry, row, identity);
    const now = Date.now();
    const probing = status === 'probe_failed' ? { since: now, steps: 0, ...row.told.probing, at: now } : undefined;
    const told: SubagentTold = { ...row.told, probing };
    const event = status === 'probe_failed' ? 'probe-failed' : status;
    const text = noted(`marked ${status}`, request);
    return changeRow(tx, registry, row, { ...identity, status, told }, { event, text });
  });
}

/** An extension says that it is alive, so it also ends the probing. */
export function extendSubagent(ctx: Context, registry: Registry, request: ExtendRequest): Promise<Subagent> {
  const more = checkMinutes(request.minutes, 'the extension');
  if (more === 0) throw new DroverError('usage', 'the extension must be more than 0 minutes.');
  return writing(ctx, registry, async (tx) => {
    const row = await currentRow(tx, registry, request);
    if (!isOpen(row)) throw closed(row);
    if (row.extensions > 0) {
      throw new DroverError(
        'refused',
        `subagent ${labelOf(row)} has had its one extension.`,
        'Check whether its work landed. If not, fence it and spawn the name again.',
      );
    }
    await withdrawMail(tx, row);
    const told = { ...row.told, probing: undefined };
    const changes = { status: 'running', deadlineAt: row.deadlineAt + more, extensions: 1, told } as const;
    const text = noted(`extended by ${inMinutes(more)}m`, request);
    return changeRow(tx, registry, row, changes, { event: 'extend', text });
  });
}

export function fenceSubagent(ctx: Context, registry: Registry, request: FenceRequest): Promise<Subagent> {
  return writing(ctx, registry, async (tx) => {
    const row = await currentRow(tx, registry, request);
    if (row.status === 'fenced') return row;
    if (row.status === 'done') throw closed(row);
    return changeRow(tx, registry, row, { status: 'fenced' }, { event: 'fence', text: noted('fenced', request) });
  });
}

/** Refuses unless that generation is the newest and is open. A subagent asks before each lasting side effect. */
export async function checkSubagent(ctx: Context, registry: Registry, target: Target): Promise<Subagent> {
  await checkFence(ctx.db, ctx.caller);
  const row = await currentRow(ctx.db, registry, target);
  if (isOpen(row)) return row;
  throw new DroverError('refused', `subagent ${labelOf(row)} is ${row.status}.`, 'Stop here and change nothing more.');
}

/** Every generation of the name, oldest first. */
export async function getSubagent(db: Db, registry: Registry, name: string): Promise<Subagent[]> {
  const generations = await listRows(db, registry, checkSubagentName(name));
  if (generations.length > 0) return generations;
  throw new DroverError('refused', `there is no subagent named "${name}" in this registry (${registry.flags[1]}).`);
}

export async function activeSubagents(db: Db, registry: Registry): Promise<Subagent[]> {
  return (await listRows(db, registry)).filter(({ status }) => status === 'running');
}

async function writing<T>(ctx: Context, registry: Registry, work: (tx: Db) => Promise<T>): Promise<T> {
  const result = await asCaller(ctx, work);
  if (registry.parent) await wakeWatchdog(ctx);
  return result;
}

async function currentRow(
  db: Db,
  registry: Registry,
  { name, gen }: { name: string; gen?: number },
): Promise<Subagent> {
  const last = (await getSubagent(db, registry, name)).at(-1) as Subagent;
  if (gen === undefined || gen === last.gen) return last;
  if (gen > last.gen)
    throw new DroverError('refused', `subagent ${name} has no gen=${gen}: its newest is ${last.gen}.`);
  throw new DroverError(
    'refused',
    `subagent ${name} gen=${gen} has been replaced by gen=${last.gen}.`,
    'Whatever comes from the old attempt no longer counts.',
  );
}

/** engsys writes `-` for a value that is not known yet. */
function identityIn({ agentId, sessionId, transcript }: Identity): Partial<Subagent> {
  const known = (text: string, what: string): string | null => (text === '-' ? null : checkField(text, what));
  return {
    ...(agentId !== undefined && { agentId: known(agentId, 'the agent id') }),
    ...(sessionId !== undefined && { sessionId: known(sessionId, 'the session id') }),
    ...(transcript !== undefined && { transcript: known(transcript, 'the transcript') && absolutePath(transcript) }),
  };
}

function noted(text: string, { note }: { note?: string }): string {
  return note?.trim() ? `${text} (${note.trim()})` : text;
}

function stillOpen(row: Subagent): DroverError {
  const registry = row.parent === null ? ' --state-dir DIR' : '';
  return new DroverError(
    'refused',
    `subagent ${labelOf(row)} is still ${row.status}${row.agentId ? `, with the id ${row.agentId}` : ''}.`,
    `If it is dead, fence it first: drover subagent fence --name ${shellQuote(row.name)}${registry}`,
  );
}

function closed(row: Subagent): DroverError {
  return new DroverError(
    'refused',
    `subagent ${labelOf(row)} is ${row.status}, and a closed row never changes.`,
    'For another attempt, spawn the name again.',
  );
}
