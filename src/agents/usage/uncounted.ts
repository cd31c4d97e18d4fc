import type { Records } from '../../providers/provider.ts';
import type { Agent, Db, UsageRow } from '../../store/schema.ts';
import { addUsage } from '../../store/usage.ts';
import { recent } from '../../system/recent.ts';
import { readShares, shareAt } from './shares.ts';

const HOUR_MS = 3_600_000;

/** No first reply takes so long. */
const PATIENCE_MS = 10 * 60_000;

/** By launch, how the agent stood when it was last noted, and when its newest share then began. */
const noted = recent<{ stamp: string; upTo: number }>();
const counted = recent<true>();

/** Notes a program that should record its usage, and has answered or worked for long with none to be found. */
export async function noteIfSilent(db: Db, agent: Agent, { turn, lastMessage }: Records): Promise<void> {
  const { name, provider, createdAt } = agent;
  const answered = turn?.outcome === 'finished' && lastMessage && turn.at > Math.max(agent.launchedAt, createdAt);
  const toiled = agent.state === 'working' && Date.now() - agent.since > PATIENCE_MS;
  const key = `${name} ${createdAt} ${provider}`;
  if (!(answered || toiled) || counted.get(key)) return;
  const own = db.selectFrom('usage').where('agent', '=', name).where('at', '>=', createdAt);
  const found = await own.where('provider', '=', provider).where('requests', '>', 0).select('key').limit(1).execute();
  if (found.length > 0) counted.set(key, true);
  else await noteUncounted(db, agent);
}

/**
 * Puts in the ledger that the agent's use cannot be counted, so that no total passes for whole without it. It takes one
 * row for each attempt of this launch, and one for each hour in which the agent may have worked.
 */
export async function noteUncounted(db: Db, agent: Agent): Promise<void> {
  const { name, host, team, provider, generation, createdAt } = agent;
  const last = agent.state === 'idle' || agent.wanted !== 'running' ? agent.since : Date.now();
  const launch = `${name} ${createdAt} ${generation}`;
  const stamp = `${agent.since} ${agent.wanted} ${Math.floor(last / HOUR_MS)}`;
  const before = noted.get(launch);
  if (before?.stamp === stamp) return;

  const shares = await readShares(db, agent, Math.min(before?.upTo ?? agent.launchedAt, last));
  const begun = shares.filter(({ from, task }) => task !== null && from >= agent.launchedAt).map(({ from }) => from);
  const nothing = { model: null, requests: 0, input: 0, cached: 0, cacheWrites: 0, output: 0, cost: null };
  const rows = [...begun, last].map((at): UsageRow => {
    const share = shareAt(shares, at);
    const key = `? ${launch} ${share.attempt} ${Math.floor(at / HOUR_MS)}`;
    return { key, at, host, agent: name, earlier: false, team, provider, ...share, ...nothing };
  });
  await addUsage(db, rows);
  noted.set(launch, { stamp, upTo: begun.at(-1) ?? agent.launchedAt });
}
