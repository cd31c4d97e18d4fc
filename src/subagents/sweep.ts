import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../agents/context.ts';
import { getAgent } from '../store/agents.ts';
import type { Agent, Db, Subagent } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { DroverError } from '../system/errors.ts';
import { tellParent } from './advice.ts';
import { assess, type Concern, eventLine, type Limits, type SubagentEvent } from './assess.ts';
import { checkMinutes } from './input.ts';
import { reopenFolder } from './open.ts';
import { changeRow, isOpen, labelOf, latestRows, listRows, type Registry, registryOf, withdrawMail } from './rows.ts';
import { type RecordsById, trackSubagents } from './track.ts';

export interface WatchOptions {
  /** In seconds. */
  interval: number;
  staleMin?: number;
  probeMin?: number;
  /** False leaves silence unreported. */
  stale: boolean;
  once?: boolean;
}

/** A wait that overruns by this much means that the machine slept. */
const CLOCK_GAP_MS = 30_000;
const MAX_INTERVAL_MS = 86_400_000;

/** A look at one agent's subagents. An event is found only once, so whoever looks, it reaches the agent as mail. */
export async function sweepSubagents(
  ctx: Context,
  agent: Agent,
  limits: Partial<Limits>,
  print?: (row: Subagent, event: SubagentEvent) => void,
): Promise<{ hasRows: boolean }> {
  const recordsById = await trackSubagents(ctx, agent);
  const parent = { agent, provider: ctx.provider(agent.provider) };
  const report = async (row: Subagent, event: SubagentEvent, tx: Db): Promise<void> => {
    await tellParent(tx, parent, row, event);
    print?.(row, event);
  };
  const inForce = { ...ctx.config.subagents, graceFrom: 0, ...limits };
  return scanRegistry(ctx, registryOf(agent), inForce, report, recordsById);
}

export async function parentsOfOpenRows(db: Db): Promise<Set<string | null>> {
  const rows = await db.selectFrom('subagents').select('parent').distinct().where('endedAt', 'is', null).execute();
  return new Set(rows.map(({ parent }) => parent));
}

/** A `--state-dir` keeps its rows, as its `agents.tsv` would have. */
export async function pruneSubagents(db: Db, before: number): Promise<void> {
  await db.deleteFrom('subagents').where('parent', 'is not', null).where('endedAt', '<', before).execute();
  await db.deleteFrom('handbacks').where('at', '<', before).execute();
}

/**
 * Reports each new cause for concern once, however many scans run at the same time. `report` runs in the transaction
 * that remembers the event, so if it throws, the event is reported again later.
 */
async function scanRegistry(
  ctx: Context,
  registry: Registry,
  limits: Limits,
  report: (row: Subagent, event: SubagentEvent, tx: Db) => Promise<void> | void,
  recordsById?: RecordsById,
): Promise<{ hasRows: boolean }> {
  const rows = latestRows(await listRows(ctx.db, registry));
  for (const seen of rows.filter(isOpen)) {
    const progressAt = seen.observed
      ? (recordsById?.get(seen.agentId ?? '')?.progressAt ?? null)
      : await progressIn(ctx, seen.transcript);
    if (!assess(seen, progressAt, limits, Date.now()).changes.told) continue;

    await atomically(ctx.db, async (tx) => {
      let row = (await listRows(tx, registry, seen.name)).at(-1);
      if (!row || labelOf(row) !== labelOf(seen) || row.transcript !== seen.transcript) return;
      const { events, changes, revived } = assess(row, progressAt, limits, Date.now());
      if (!changes.told) return;
      if (revived) await withdrawMail(tx, row, /STALE|PROBE|FENCE/);
      row = await changeRow(tx, registry, row, changes);
      for (const event of events) {
        const text = eventLine(row, event)
          .replace(` ${labelOf(row)}`, '')
          .replace(` task=${row.task}`, '');
        row = await changeRow(tx, registry, row, {}, { event: event.kind.toLowerCase() as Lowercase<Concern>, text });
        await report(row, event, tx);
      }
    });
  }
  return { hasRows: rows.length > 0 };
}

/** When the transcript was last written, or where a provider can read it, last gained more than a retry. */
async function progressIn(ctx: Context, transcript: string | null): Promise<number | null> {
  const file = transcript === null ? null : await stat(transcript).catch(() => null);
  if (transcript === null || !file) return null;
  const written = Math.floor(file.mtimeMs);
  for (const provider of file.isFile() ? ctx.providers.values() : []) {
    const progressAt = await provider.subagents?.progressIn?.(transcript).catch(() => null);
    if (progressAt) return Math.min(progressAt, written);
  }
  return written;
}

/** Scans the registry until the process is ended. `print` must throw if the line could not be written. */
export async function watchRegistry(
  ctx: Context,
  registry: Registry,
  options: WatchOptions,
  print: (row: Subagent, event: SubagentEvent) => void,
): Promise<void> {
  const { staleMin, probeMin } = options;
  const intervalMs = options.interval * 1000;
  if (!options.once && (intervalMs < 10 || intervalMs > MAX_INTERVAL_MS)) {
    throw new DroverError('usage', `--interval must be between 0.01 and ${MAX_INTERVAL_MS / 1000} seconds.`);
  }
  const { subagents } = ctx.config;
  const stale = staleMin === undefined ? subagents.stale : checkMinutes(staleMin, '--stale-min');
  const probe = probeMin === undefined ? subagents.probe : checkMinutes(probeMin, '--probe-min');
  const limits = { stale: options.stale ? stale : null, probe, graceFrom: 0 };
  const watched = new Map([[registry.key, registry]]);
  const scanFolder = async (): Promise<void> => {
    // A folder that is deleted and made again, as after `git clean`, is a new registry. Both need watching.
    const current = await reopenFolder(ctx, registry);
    watched.set(current.key, current);
    for (const each of watched.values()) await scanRegistry(ctx, each, limits, print);
  };
  for (;;) {
    if (registry.parent) await sweepSubagents(ctx, await getAgent(ctx.db, registry.parent.name), limits, print);
    else await scanFolder();
    if (options.once) return;
    const before = Date.now();
    await sleep(intervalMs);
    if (Date.now() - before > intervalMs + CLOCK_GAP_MS) limits.graceFrom = Date.now();
  }
}
