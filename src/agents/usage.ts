import type { Usage } from '../providers/provider.ts';
import { listAgents } from '../store/agents.ts';
import { readJournal } from '../store/journal.ts';
import type { Agent, Attempt, Team } from '../store/schema.ts';
import type { Tokens } from '../store/tables/teams.ts';
import { listAttempts } from '../store/tasks.ts';
import { changeSettings, getTeam } from '../store/teams.ts';
import { atomically } from '../store/transaction.ts';
import { agentDir } from '../system/home.ts';
import type { Context } from './context.ts';
import { loadEnvironment } from './launch/environment.ts';

/** By the attempt's id. One whose tokens are not known is left out. */
export type AttemptTokens = Record<number, Tokens>;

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

export function totalTokens(usage: readonly Tokens[]): Tokens {
  const sum = (key: keyof Tokens): number => usage.reduce((all, each) => all + each[key], 0);
  return { input: sum('input'), cached: sum('cached'), output: sum('output') };
}

/**
 * Shares one worker's usage among its attempts. The turn that hands a task in ends after the attempt does, so an
 * attempt's share runs on until the worker gets its next attempt or its next mail.
 */
export function shareUsage(
  attempts: readonly Attempt[],
  usage: readonly Usage[],
  mailedAt: readonly number[],
): AttemptTokens {
  const shares = attempts.flatMap(({ id, startedAt, endedAt }, index) => {
    const mailed = endedAt === null ? undefined : mailedAt.find((at) => at > endedAt);
    const end = Math.min(
      attempts[index + 1]?.startedAt ?? Number.POSITIVE_INFINITY,
      mailed ?? Number.POSITIVE_INFINITY,
    );
    const tokens = totalTokens(usage.filter(({ at }) => at >= startedAt && at < end));
    return tokens.input + tokens.output > 0 ? [[id, tokens]] : [];
  });
  return Object.fromEntries(shares);
}

/** What these attempts of the team's used: as their workers' records give it now, or as it was kept when they were removed. */
export async function teamTokens(ctx: Context, team: Team, attempts: readonly Attempt[]): Promise<AttemptTokens> {
  const tokens: AttemptTokens = {};
  for (const member of await listAgents(ctx.db, { team: team.name }))
    if (attempts.some(({ agent }) => agent === member.name)) Object.assign(tokens, await tokensOf(ctx, member));
  // A worker that was made again under its old name may have only a part of its old records.
  return { ...tokens, ...team.settings.tokens };
}

/** Over all the task's attempts that began. Null if that is not known of every one. */
export function taskTokens(own: readonly Attempt[], tokens: AttemptTokens): Tokens | null {
  const shares = own.filter(({ startCommit }) => startCommit !== null).map(({ id }) => tokens[id]);
  return shares.length > 0 && shares.every((share) => share !== undefined) ? totalTokens(shares) : null;
}

/** A worker's records cannot be found once it is removed, so its attempts' tokens are stored before that. */
export async function keepTokens(ctx: Context, agent: Agent): Promise<void> {
  const tokens = await tokensOf(ctx, agent);
  const name = agent.team;
  if (name === null || Object.keys(tokens).length === 0) return;
  await atomically(ctx.db, async (tx) => {
    await changeSettings(tx, name, { tokens: { ...tokens, ...(await getTeam(tx, name)).settings.tokens } });
  });
}

async function tokensOf(ctx: Context, agent: Agent): Promise<AttemptTokens> {
  if (agent.team === null) return {};
  const attempts = (await listAttempts(ctx.db, agent.team)).filter((attempt) => attempt.agent === agent.name);
  const usage = attempts.length > 0 && (await readUsage(ctx, agent));
  if (!usage) return {};
  const mail = await ctx.db
    .selectFrom('messages')
    .select('createdAt')
    .where('recipient', '=', agent.name)
    .where('status', 'not in', ['filed', 'withdrawn'])
    .orderBy('createdAt')
    .execute();
  return shareUsage(
    attempts,
    usage,
    mail.map(({ createdAt }) => createdAt),
  );
}
