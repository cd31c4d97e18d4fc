import { join } from 'node:path';
import { parseJson } from '../../providers/shared/json.ts';
import type { Agent, Db } from '../../store/schema.ts';
import { addUsage, spent } from '../../store/usage.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { agentDir, type Home } from '../../system/home.ts';
import { readShares, shareAt } from '../usage/shares.ts';
import type { Allowance } from './allowance.ts';

// A budget is held to the program's records. If the agent deletes or empties them, or a gateway reports no usage, the
// ledger stands still and the budget would never be reached. The hook still hears of each reply, and so can tell.

/** So many replies in a row that add nothing to the ledger. A program that writes its records late is behind by one or two. */
const MOST_UNSEEN = 5;

/** Kept in the agent's folder, which a sandboxed agent cannot write. */
interface Count {
  launch: string;
  /** What the ledger had for the agent at its last request. */
  tokens: number;
  unseen: number;
  /** One reply can call many tools, so it is counted only at the next request. */
  replied: boolean;
}

/** The model has answered the main conversation. */
export function noteReply(home: Home, agent: Agent): void {
  saveCount(home, agent, { ...readCount(home, agent), replied: true });
}

/** Before a request of the main conversation, once its records have been read. */
export async function checkRepliesSeen(home: Home, db: Db, agent: Agent): Promise<void> {
  const count = readCount(home, agent);
  if (!count.replied) return;
  const { tokens } = await spent(db, {}, { agent: agent.name });
  const unseen = tokens === count.tokens ? count.unseen + 1 : 0;
  saveCount(home, agent, { ...count, tokens, unseen, replied: false });
  if (unseen < MOST_UNSEEN) return;
  const { name, host, team, provider } = agent;
  const at = Date.now();
  const owner = { host, agent: name, earlier: false, team, provider, ...shareAt(await readShares(db, agent, at), at) };
  const nothing = { model: null, requests: 0, input: 0, cached: 0, cacheWrites: 0, output: 0, cost: null };
  await addUsage(db, [{ key: keyOf(agent), at, ...owner, ...nothing }]);
}

/** Such an agent rests until it is launched again. */
export async function unseenLimit(db: Db, agent: Agent): Promise<Allowance | null> {
  const noted = await db.selectFrom('usage').select('key').where('key', '=', keyOf(agent)).executeTakeFirst();
  const why = `no budget can be held for ${agent.name} until it is restarted, as its requests are missing from its program's records`;
  return noted ? { level: 'out', why, raise: `drover restart ${agent.name}` } : null;
}

function keyOf({ name, createdAt, generation }: Agent): string {
  return `unseen ${name} ${createdAt} ${generation}`;
}

function countPath(home: Home, { name }: Agent): string {
  return join(agentDir(home, name), 'replies.json');
}

function readCount(home: Home, agent: Agent): Count {
  const saved = parseJson(readIfExists(countPath(home, agent)) ?? '') as Count | undefined;
  const launch = keyOf(agent);
  return saved?.launch === launch ? saved : { launch, tokens: 0, unseen: 0, replied: false };
}

function saveCount(home: Home, agent: Agent, count: Count): void {
  writeWhole(countPath(home, agent), JSON.stringify(count));
}
