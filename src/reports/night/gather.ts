import type { Context } from '../../agents/context.ts';
import { refreshUsage } from '../../agents/usage/record.ts';
import { type ShownSpend, showSpend } from '../../agents/usage/shown.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import type { Tokens } from '../../store/tables/usage.ts';
import { listAttempts, listTasks } from '../../store/tasks.ts';
import { spentBy, spentOnTasks, totalSpend, wholeTokens } from '../../store/usage.ts';
import { notesOnTask } from '../../swarm/finish/notes.ts';
import { listRefusals, type RefusalSummary } from '../../swarm/finish/refusals.ts';
import { awaitsApproval, describeFindings, quoteSummary } from '../../swarm/tasks/findings.ts';
import { isoTime, timeZone } from '../../system/clock.ts';
import { tryGit } from '../../system/git.ts';
import { listSome, oneLine, plural, present } from '../../system/text.ts';
import { type Activity, gist } from '../activity.ts';
import { readHerd } from '../herd.ts';
import { isIntervention } from '../interventions.ts';
import type { SentBack } from '../lives.ts';
import type { Need } from '../needs.ts';
import { type QuotaView, readQuotas } from '../spending.ts';
import { type Lane, readHistory, type Timeline, type Track, traceTimeline } from '../timeline.ts';
import { needsAfterShutdown, readTeamNight, type TeamNight } from './teams.ts';

/** What `drover report --json` prints. */
export interface Night extends Omit<Timeline, 'lanes'> {
  /** What matters most, in a sentence. */
  verdict: string;
  /** That of the times in the other formats. Those here are in UTC. */
  timeZone: string;
  needs: Need[];
  /** Those that are running, or in which something happened. */
  teams: TeamNight[];
  tasks: FinishedTask[];
  sentBack: readonly SentBack[];
  /** The permissions that drover refused because nobody was there to give them. */
  refused: RefusalSummary[];
  /** What a person was told, other than by an intervention. */
  alerts: { at: string; agent: string | null; team: string | null; event: string; text: string }[];
  agents: AgentNight[];
  /** All that was used in the period. */
  spend: ShownSpend | null;
  quotas: QuotaView[];
  /** Set if the store was locked, so that the newest requests may not be counted. */
  locked?: true;
}

export interface FinishedTask {
  team: string;
  id: string;
  title: string;
  summary: string | null;
  /** The summary with who gave it, and what drover measured. */
  account: string[];
  /** The part of `account` that a reader of the work should know. */
  notes: string[];
  findings: TaskFindings | null;
  awaitingApproval: boolean;
  agent: string;
  finishedAt: string;
  /** Over all its attempts. */
  seconds: number;
  attempts: number;
  commits: { id: string; subject: string | null }[];
  tokens: Tokens | null;
  spend: ShownSpend | null;
}

export interface AgentNight extends Lane<Track> {
  seconds: Record<Activity, number>;
  tokens: Tokens | null;
  spend: ShownSpend | null;
}

export const DEFAULT_PERIOD_MS = 24 * 3_600_000;

export async function gatherNight(ctx: Context, periodMs: number): Promise<Night> {
  const history = await readHistory(ctx, periodMs);
  const { from } = history;
  const entries = history.entries.filter(({ at }) => at >= from);
  const { lanes, ...timeline } = traceTimeline(history);
  const isFresh = await refreshUsage(ctx);
  const usage = await spentBy(ctx.db, ctx.config.prices, { since: from }, 'agent');
  const tasks: FinishedTask[] = [];
  const teams: TeamNight[] = [];
  for (const team of await ctx.db.selectFrom('teams').selectAll().orderBy('createdAt').execute()) {
    tasks.push(...(await finishedTasks(ctx, team, from)));
    const isRecent = (team.settings.shutdown?.at ?? 0) >= from || history.teams.has(team.name);
    if (team.status === 'running' || isRecent) teams.push(await readTeamNight(ctx, team));
  }
  const needs = [...(await readHerd(ctx)).needs, ...teams.flatMap(needsAfterShutdown)];
  const redactor = await redactorFor(ctx.db);
  const told = redactor.data({
    verdict: verdictOn(needs, teams),
    timeZone: timeZone(history.to),
    ...timeline,
    needs,
    teams,
    tasks: tasks.sort((a, b) => Date.parse(a.finishedAt) - Date.parse(b.finishedAt)),
    sentBack: history.sentBack,
    refused: listRefusals(entries),
    alerts: entries
      .filter((entry) => entry.alert && !isIntervention(entry))
      .map(({ at, agent, team, event, text }) => ({ at: isoTime(at), agent, team, event, text: gist(text) })),
    spend: showSpend(totalSpend(usage)),
    // A window that had reset before the period is no news.
    quotas: (await readQuotas(ctx.db)).filter(({ usedPercent, at }) => usedPercent !== null || Date.parse(at) >= from),
  });
  const agents = lanes.map(({ stretches, ...lane }) => {
    const used = usage.find(({ key, earlier }) => key === lane.agent && !earlier);
    const figures = { seconds: stretches.seconds(), tokens: wholeTokens(used), spend: showSpend(used) };
    return { ...redactor.data({ ...lane, ...figures }), stretches };
  });
  return { ...told, agents, ...(!isFresh && { locked: true }) };
}

/** Good news comes first only when there is no other. */
function verdictOn(needs: readonly Need[], teams: readonly TeamNight[]): string {
  const first = needs.find(({ kind }) => kind !== 'finished') ?? needs[0];
  const more =
    needs.length > 1
      ? `, and ${plural(needs.length - 1, 'more thing')} ${needs.length > 2 ? 'are' : 'is'} waiting for you`
      : '';
  if (first) return `${first.title}${more}.`;
  const busy = teams.filter(({ status, ok }) => status === 'running' && ok === null).map(({ team }) => team);
  const still = busy.length > 0 ? ` Still at work: ${listSome(busy, 3)}.` : '';
  return `Nothing is waiting for you.${still}`;
}

async function finishedTasks(ctx: Context, team: Team, from: number): Promise<FinishedTask[]> {
  const attempts = await listAttempts(ctx.db, team.name);
  const finished = (await listTasks(ctx.db, team.name)).flatMap((task) => {
    const own = attempts.filter((attempt) => attempt.task === task.id);
    const last = own.findLast(({ outcome }) => outcome === 'done');
    return task.status === 'done' && last?.endedAt && last.endedAt >= from
      ? { task, own, agent: last.agent, at: last.endedAt }
      : [];
  });
  if (finished.length === 0) return [];
  const usage = await spentOnTasks(ctx.db, ctx.config.prices, team.name);
  const commits = finished.flatMap(({ task }) => task.commits);
  const subjects = await subjectsOf(team.repo, commits);
  return finished.map(({ task, own, agent, at }) => ({
    team: team.name,
    id: task.id,
    title: oneLine(task.title),
    summary: task.summary && oneLine(task.summary),
    account: present([quoteSummary(task), describeFindings(task.findings), ...notesOnTask(task)]),
    notes: notesOnTask(task),
    findings: task.findings,
    awaitingApproval: awaitsApproval(task),
    agent,
    finishedAt: isoTime(at),
    seconds: Math.round(own.reduce((sum, { startedAt, endedAt }) => sum + (endedAt ?? at) - startedAt, 0) / 1000),
    attempts: own.length,
    commits: task.commits.map((id) => ({ id, subject: subjects.get(id) ?? null })),
    tokens: wholeTokens(usage.get(task.id)),
    spend: showSpend(usage.get(task.id)),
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
