import type { RecordSource, Records } from '../../providers/provider.ts';
import type { WindowReading } from '../../providers/quota.ts';
import type { Usage, UsageBatch } from '../../providers/usage.ts';
import { listAgents } from '../../store/agents.ts';
import { accountOf, saveReadings } from '../../store/quotas.ts';
import { listReadings, openReading, updateReading } from '../../store/readings.ts';
import type { Agent, UsageReading, UsageRow } from '../../store/schema.ts';
import { isElsewhere } from '../../store/sharing.ts';
import { atomically } from '../../store/transaction.ts';
import { addUsage } from '../../store/usage.ts';
import { takesWrites } from '../../store/writable.ts';
import { digestOf } from '../../system/digest.ts';
import { agentDir } from '../../system/home.ts';
import { listPrice } from '../../system/prices.ts';
import type { Context } from '../context.ts';
import { loadEnvironment } from '../launch/environment.ts';
import { remainderOf } from './remainder.ts';
import { readShares, shareAt } from './shares.ts';
import { noteIfSilent, noteUncounted } from './uncounted.ts';
import { warnIfUnread } from './windows.ts';

/**
 * Adds to the ledger what the agent's records have gained since they were last read, and says whether there was any.
 * Any number of processes may do this at once, but never inside a transaction. Another host's agent is left to that host.
 * `records` are those of a look that has just been taken.
 */
export async function recordUsage(ctx: Context, agent: Agent, records: Records = {}): Promise<boolean> {
  if (isElsewhere(ctx.db, agent)) return false;
  if (records.conversation && records.conversation !== agent.conversation)
    await openReading(ctx.db, agent, records.conversation);
  const { added } = await readAll(ctx, agent);
  await noteIfSilent(ctx.db, agent, records);
  if (added && ctx.providers.get(agent.provider)?.login) await warnIfUnread(ctx.db, agent, Date.now());
  return added;
}

/** The same for every agent of this host's, or of a team's, in case no watchdog is running. */
export async function recordAllUsage(ctx: Context, filter: { team?: string } = {}): Promise<void> {
  for (const agent of await listAgents(ctx.db, filter)) await recordUsage(ctx, agent);
}

/** The same for a command that only shows the ledger. It waits for no store that is locked, and is false then. */
export async function refreshUsage(ctx: Context, filter: { team?: string } = {}): Promise<boolean> {
  const isFree = await takesWrites(ctx.db);
  if (isFree) await recordAllUsage(ctx, filter);
  return isFree;
}

/** The last reading of the launches up to `generation`, which have ended. What a person adds to them later is not counted. */
export async function closeUsage(ctx: Context, agent: Agent, generation: number): Promise<void> {
  for (const reading of (await readAll(ctx, agent)).read)
    if (reading.generation <= generation) await updateReading(ctx.db, reading, { since: null });
}

async function readAll(ctx: Context, agent: Agent): Promise<{ added: boolean; read: UsageReading[] }> {
  const result = { added: false, read: [] as UsageReading[] };
  if (!ctx.providers.get(agent.provider)?.readUsage) await noteUncounted(ctx.db, agent);
  for (const reading of await openReadings(ctx, agent)) {
    const batches = batchesOf(ctx, agent, reading);
    let { marks } = reading;
    for (;;) {
      // Records that cannot be read stop nothing else, and are tried again. A failure of the store is thrown.
      const next = await batches.next().catch(() => null);
      if (next === null) await noteUncounted(ctx.db, agent);
      if (next?.done) result.read.push(reading);
      if (!next || next.done) break;
      const usage = [...next.value.usage];
      for (const total of next.value.totals ?? []) usage.push(...(await remainderOf(ctx.db, agent, total)));
      const rows = await rowsOf(ctx, agent, reading, usage);
      const windows = ownWindows(agent, reading, next.value.windows);
      marks = { ...marks, ...next.value.marks };
      await atomically(ctx.db, async (tx) => {
        await addUsage(tx, rows);
        await saveReadings(tx, accountOf(agent), windows);
        await updateReading(tx, reading, { marks });
      });
      result.added ||= rows.length > 0;
    }
  }
  return result;
}

async function openReadings(ctx: Context, agent: Agent): Promise<UsageReading[]> {
  let readings = await listReadings(ctx.db, agent.name);
  const isCurrent = ({ provider, conversation, generation }: UsageReading): boolean =>
    provider === agent.provider && conversation === agent.conversation && generation >= agent.generation;
  if (agent.conversation !== null && !readings.some(isCurrent)) {
    await openReading(ctx.db, agent);
    readings = await listReadings(ctx.db, agent.name);
  }
  return readings.filter(({ since }) => since !== null);
}

async function* batchesOf(
  ctx: Context,
  agent: Agent,
  { provider, conversation, marks }: UsageReading,
): AsyncGenerator<UsageBatch> {
  const read = ctx.providers.get(provider)?.readUsage;
  if (!read) return;
  const { name, spec, launchedAt } = agent;
  const [env, dir] = [loadEnvironment(ctx.home, name), agentDir(ctx.home, name)];
  const source: RecordSource = { cwd: spec.cwd, env, dir, launchedAt, pids: [], conversation };
  yield* read(source, marks);
}

async function rowsOf(ctx: Context, agent: Agent, reading: UsageReading, usage: readonly Usage[]): Promise<UsageRow[]> {
  const now = Date.now();
  const { provider, since } = reading;
  const dated = usage.map((each) => ({ ...each, at: each.at > 0 ? Math.floor(Math.min(each.at, now)) : now }));
  const own = dated.filter(({ at }) => at >= (since ?? now));
  if (own.length === 0) return [];
  const earliest = own.reduce((least, { at }) => Math.min(least, at), now);
  const shares = await readShares(ctx.db, agent, earliest);
  const rows: UsageRow[] = [];
  for (const { id, at, input, output, ...rest } of own) {
    const cached = Math.min(rest.cached, input);
    const cacheWrites = Math.min(rest.cacheWrites ?? 0, input - cached);
    const requests = input + output === 0 ? 0 : rest.requests || 1;
    const used = { at, model: rest.model ? label(rest.model) : null, requests, input, cached, cacheWrites, output };
    const cost = await listPrice({ ...used, longWrites: Math.min(rest.longWrites ?? 0, cacheWrites) });
    const owner = { host: agent.host, agent: agent.name, earlier: false, team: agent.team, ...shareAt(shares, at) };
    rows.push({ key: `${provider} ${digestOf(id).slice(0, 24)}`, provider, ...owner, ...used, cost });
  }
  return rows;
}

/** Those from before the agent opened the conversation may be another login's. */
function ownWindows(agent: Agent, { provider, since }: UsageReading, windows: WindowReading[] = []): WindowReading[] {
  const now = Date.now();
  return windows.filter(({ at }) => provider === agent.provider && at >= (since ?? now) && at <= now);
}

/** An agent can write a model's name, which is stored and printed. */
function label(text: string): string {
  return text.slice(0, 200).replace(/[^ -~]/g, '?');
}
