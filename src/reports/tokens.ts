import type { Context } from '../agents/context.ts';
import { loadEnvironment } from '../agents/launch/environment.ts';
import type { Usage } from '../providers/provider.ts';
import { readJournal } from '../store/journal.ts';
import type { Agent, Attempt } from '../store/schema.ts';
import { agentDir } from '../system/home.ts';

export type Tokens = Omit<Usage, 'at'>;

/** All that the agent used in its present conversation and in those that it has left. Null when that is not known. */
export async function readUsage(ctx: Context, agent: Agent): Promise<Usage[] | null> {
  if (agent.host !== ctx.home.host) return null;
  const { name, spec, launchedAt, createdAt } = agent;
  const left = (await readJournal(ctx.db, { agent: name, since: createdAt })).map(({ detail }) => detail ?? {});
  const conversations = new Map([...left, agent].map(({ conversation, provider }) => [conversation, provider]));
  try {
    const place = { cwd: spec.cwd, env: loadEnvironment(ctx.home, name), dir: agentDir(ctx.home, name), launchedAt };
    const usage: Usage[][] = [];
    for (const [conversation, provider] of conversations) {
      const read = ctx.providers.get(String(provider))?.readUsage;
      if (read && typeof conversation === 'string') usage.push(await read({ ...place, pids: [], conversation }));
    }
    return usage.some((each) => each.length > 0) ? usage.flat() : null;
  } catch {
    // A transcript that cannot be read costs the report one figure, not the whole page.
    return null;
  }
}

export function total(usage: readonly Tokens[]): Tokens {
  const sum = (key: keyof Tokens): number => usage.reduce((all, each) => all + each[key], 0);
  return { input: sum('input'), cached: sum('cached'), output: sum('output') };
}

/**
 * What a task cost over all its attempts. A worker's tokens go to an attempt until its next one starts, since the turn
 * that hands a task in ends after the attempt does.
 */
export function taskTokens(
  task: string,
  attempts: readonly Attempt[],
  usageByAgent: ReadonlyMap<string, readonly Usage[] | null>,
): Tokens | null {
  const used = attempts.flatMap((attempt) => {
    if (attempt.task !== task) return [];
    const next = attempts.find(({ id, agent }) => agent === attempt.agent && id > attempt.id);
    const end = next?.startedAt ?? Number.POSITIVE_INFINITY;
    return usageByAgent.get(attempt.agent)?.filter(({ at }) => at >= attempt.startedAt && at < end) ?? [];
  });
  return used.length > 0 ? total(used) : null;
}
