import type { Context } from '../../agents/context.ts';
import { loadEnvironment } from '../../agents/launch/environment.ts';
import type { Usage } from '../../providers/provider.ts';
import { listAgents } from '../../store/agents.ts';
import { readJournal } from '../../store/journal.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { Agent, Attempt, Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import { listAttempts, listTasks } from '../../store/tasks.ts';
import { notesOnTask } from '../../swarm/finish/notes.ts';
import { listRefusals, type RefusalSummary } from '../../swarm/finish/refusals.ts';
import { awaitsApproval, describeFindings, quoteSummary } from '../../swarm/tasks/findings.ts';
import { isoTime } from '../../system/clock.ts';
import { tryGit } from '../../system/git.ts';
import { agentDir } from '../../system/home.ts';
import { oneLine, present } from '../../system/text.ts';
import { ACTIVITIES, type Activity, gist } from '../activity.ts';
import { readHerd } from '../herd.ts';
import { isIntervention } from '../interventions.ts';
import type { Need } from '../needs.ts';
import { buildTimeline, type Lane, readHistory, type Timeline } from '../timeline.ts';

/** What `drover report --json` prints. */
export interface Night extends Omit<Timeline, 'lanes'> {
  needs: Need[];
  tasks: FinishedTask[];
  /** The permissions that drover refused because nobody was there to give them. */
  refused: RefusalSummary[];
  /** What a person was told, other than by an intervention. */
  alerts: { at: string; agent: string | null; team: string | null; text: string }[];
  agents: AgentNight[];
}

export interface FinishedTask {
  team: string;
  id: string;
  title: string;
  summary: string | null;
  /** The summary with who gave it, and what drover measured. */
  account: string[];
  findings: TaskFindings | null;
  awaitingApproval: boolean;
  agent: string;
  finishedAt: string;
  /** Over all its attempts. */
  seconds: number;
  attempts: number;
  commits: { id: string; subject: string | null }[];
  tokens: Tokens | null;
}

export interface AgentNight extends Lane {
  seconds: Record<Activity, number>;
  tokens: Tokens | null;
}

export const DEFAULT_PERIOD_MS = 24 * 3_600_000;

export type Tokens = Omit<Usage, 'at'>;

export async function gatherNight(ctx: Context, periodMs: number): Promise<Night> {
  const history = await readHistory(ctx, periodMs);
  const { from } = history;
  const { lanes, ...timeline } = buildTimeline(history);
  const usage = new Map<string, Usage[] | null>();
  for (const agent of await listAgents(ctx.db)) {
    if (lanes.some((lane) => lane.agent === agent.name)) usage.set(agent.name, await readUsage(ctx, agent));
  }
  const teams = await ctx.db.selectFrom('teams').selectAll().execute();
  const tasks: FinishedTask[] = [];
  for (const team of teams) tasks.push(...(await finishedTasks(ctx, team, from, usage)));
  return (await redactorFor(ctx.db)).data({
    ...timeline,
    needs: (await readHerd(ctx)).needs,
    tasks: tasks.sort((a, b) => Date.parse(a.finishedAt) - Date.parse(b.finishedAt)),
    refused: listRefusals(history.entries.filter(({ at }) => at >= from)),
    alerts: history.entries
      .filter((entry) => entry.alert && entry.at >= from && !isIntervention(entry))
      .map(({ at, agent, team, text }) => ({ at: isoTime(at), agent, team, text: gist(text) })),
    agents: lanes.map((lane) => {
      const used = usage.get(lane.agent)?.filter(({ at }) => at >= from);
      return { ...lane, seconds: secondsIn(lane), tokens: used ? total(used) : null };
    }),
  });
}

function secondsIn({ stretches }: Lane): Record<Activity, number> {
  const seconds = ACTIVITIES.map((activity) => {
    const own = stretches.filter((each) => each.activity === activity);
    return [activity, Math.round(own.reduce((sum, { from, to }) => sum + Date.parse(to) - Date.parse(from), 0) / 1000)];
  });
  return Object.fromEntries(seconds);
}

async function finishedTasks(
  ctx: Context,
  team: Team,
  from: number,
  usage: ReadonlyMap<string, Usage[] | null>,
): Promise<FinishedTask[]> {
  const attempts = await listAttempts(ctx.db, team.name);
  const finished = (await listTasks(ctx.db, team.name)).flatMap((task) => {
    const own = attempts.filter((attempt) => attempt.task === task.id);
    const last = own.findLast(({ outcome }) => outcome === 'done');
    return task.status === 'done' && last?.endedAt && last.endedAt >= from
      ? { task, own, agent: last.agent, at: last.endedAt }
      : [];
  });
  const commits = finished.flatMap(({ task }) => task.commits);
  const subjects = await subjectsOf(team.repo, commits);
  return finished.map(({ task, own, agent, at }) => ({
    team: team.name,
    id: task.id,
    title: oneLine(task.title),
    summary: task.summary && oneLine(task.summary),
    account: present([quoteSummary(task), describeFindings(task.findings), ...notesOnTask(task)]),
    findings: task.findings,
    awaitingApproval: awaitsApproval(task),
    agent,
    finishedAt: isoTime(at),
    seconds: Math.round(own.reduce((sum, { startedAt, endedAt }) => sum + (endedAt ?? at) - startedAt, 0) / 1000),
    attempts: own.length,
    commits: task.commits.map((id) => ({ id, subject: subjects.get(id) ?? null })),
    tokens: taskTokens(task.id, attempts, usage),
  }));
}

/** A repository that has moved, or is on another host, gives none. */
async function subjectsOf(repo: string, commits: readonly string[]): Promise<Map<string, string>> {
  if (commits.length === 0) return new Map();
  const args = ['log', '--no-walk', '--ignore-missing', '--no-show-signature', '--format=%H %s', '--stdin'];
  const result = await tryGit(repo, args, { input: `${commits.join('\n')}\n` }).catch(() => null);
  const lines = [...(result?.stdout ?? '').matchAll(/^(\w+) (.*)$/gm)];
  return new Map(lines.map(([, id = '', subject = '']) => [id, oneLine(subject)]));
}

/** All that the agent used in its present conversation and in those that it has left. Null when that is not known. */
async function readUsage(ctx: Context, agent: Agent): Promise<Usage[] | null> {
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

function total(usage: readonly Tokens[]): Tokens {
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
