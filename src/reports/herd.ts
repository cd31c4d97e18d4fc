import type { Spending } from '../agents/usage/shown.ts';
import { bySlot, getAgent, listAgents } from '../store/agents.ts';
import { eventsWith } from '../store/events.ts';
import type { Agent, Db, Task } from '../store/schema.ts';
import { listAttempts, listTasks } from '../store/tasks.ts';
import { awaitsApproval, describeFindings, quoteSummary } from '../swarm/tasks/findings.ts';
import { isoTime } from '../system/clock.ts';
import { oneLine, plainText, present } from '../system/text.ts';
import { gist } from './activity.ts';
import { findNeeds, type Need, type Situation, type TeamWithTasks } from './needs.ts';
import { readQuotas, teamSpending } from './spending.ts';
import { describeAgents, freshAgents, type Reader, type Status, watchdogStatus } from './status.ts';
import { readUnfinished } from './unfinished.ts';

/** Everything as it stands now. Agents come in order: those in no team, then each team's leader and workers. */
export interface Herd extends Status {
  needs: Need[];
  /** Those that have not been shut down. */
  teams: TeamProgress[];
}

export interface TeamProgress extends Spending {
  team: string;
  held: boolean;
  verdict: { at: string; ok: boolean; awaitingApproval: boolean; merged: boolean; summary: string } | null;
  tasks: TaskProgress[];
}

export type TaskProgress = Pick<
  Task,
  'id' | 'title' | 'status' | 'assignee' | 'commit' | 'after' | 'summary' | 'reason'
> & {
  awaitingApproval: boolean;
  /** The summary with who gave it, and what drover measured. */
  account: string[];
};

/** With `name`, only that agent. Of all history, it reads only the hourly sums of these agents and teams. */
export async function readHerd(ctx: Reader, name?: string): Promise<Herd> {
  const { db } = ctx;
  const stored = name === undefined ? (await listAgents(db)).sort(byTeam) : [await getAgent(db, name)];
  const agents = await freshAgents(ctx, stored);
  const active = db.selectFrom('teams').selectAll().where('status', 'in', ['creating', 'running']).orderBy('name');
  const teams: TeamWithTasks[] = [];
  for (const team of name === undefined ? await active.execute() : []) {
    const tasks = await listTasks(db, team.name);
    // Loaded only now, since it brings most of what deals with git.
    const merged = team.verdict?.ok === true && (await (await import('./merged.ts')).isMerged(team, tasks)) === true;
    teams.push({ ...team, tasks, merged });
  }
  const blockedAt = await whenBlocked(db, teams);
  const watchdog = await watchdogStatus(ctx);
  const alerts = await openAlerts(db);
  return {
    watchdog,
    needs: findNeeds({ host: ctx.home.host, watchdog, agents, alerts, teams, blockedAt, now: Date.now() }),
    agents: await describeAgents(ctx, agents),
    quotas: await readQuotas(db, agents),
    teams: await Promise.all(teams.map(async (team) => ({ ...progressOf(team), ...(await teamSpending(ctx, team)) }))),
  };
}

/** For `status` and `top`. The report and the dashboard say more about teams that were shut down, by themselves. */
export async function readHerdWithUnfinished(ctx: Reader): Promise<Herd> {
  const herd = await readHerd(ctx);
  return { ...herd, needs: [...herd.needs, ...(await readUnfinished(ctx.db))] };
}

function progressOf({ name, held, verdict, tasks, merged = false }: TeamWithTasks): Omit<TeamProgress, keyof Spending> {
  return {
    team: name,
    held,
    verdict: verdict && {
      at: isoTime(verdict.at),
      ok: verdict.ok,
      awaitingApproval: verdict.awaiting ?? false,
      merged,
      summary: oneLine(verdict.summary),
    },
    tasks: tasks.map(taskProgressOf),
  };
}

function taskProgressOf(task: Task): TaskProgress {
  const { id, title, status, assignee, commit, after, summary, reason } = task;
  const plain = (text: string | null): string | null => text && oneLine(text);
  const texts = { title: oneLine(title), summary: plain(summary), reason: reason && plainText(reason) };
  const account = present([plain(quoteSummary(task)), describeFindings(task.findings)]);
  return { id, status, assignee, commit, after, ...texts, awaitingApproval: awaitsApproval(task), account };
}

/** Names are plain ASCII, and `localeCompare` would load a collator at every start. */
export function byTeam(a: Agent, b: Agent): number {
  const [left, right] = [a.team ?? '', b.team ?? ''];
  return left === right ? bySlot(a, b) : left < right ? -1 : 1;
}

/** For each agent that drover has given up on in its present state, what a person was last told. */
async function openAlerts(db: Db): Promise<Map<string, string>> {
  const rows = await db
    .selectFrom('agents')
    .innerJoin('journal', (join) =>
      join.onRef('journal.agent', '=', 'agents.name').onRef('journal.at', '>=', 'agents.since'),
    )
    .select(['agents.name', 'journal.text', 'journal.seq'])
    .where('agents.wanted', '=', 'running')
    .where('journal.event', 'in', eventsWith('needsPerson'))
    .execute();
  return new Map(rows.sort((a, b) => a.seq - b.seq).map(({ name, text }) => [name, gist(text)]));
}

async function whenBlocked(db: Db, teams: TeamWithTasks[]): Promise<Situation['blockedAt']> {
  const blocked = teams.filter(({ tasks }) => tasks.some(({ status }) => status === 'blocked'));
  const attempts = (await Promise.all(blocked.map(({ name }) => listAttempts(db, name)))).flat();
  return (team, task) => attempts.findLast((each) => each.team === team && each.task === task)?.endedAt ?? null;
}
