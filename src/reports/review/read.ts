import QuickLRU from 'quick-lru';
import type { Context } from '../../agents/context.ts';
import { refreshUsage } from '../../agents/usage/record.ts';
import { type ShownSpend, type Spending, showSpend } from '../../agents/usage/shown.ts';
import { eventsWith } from '../../store/events.ts';
import { redactorFor } from '../../store/redaction.ts';
import { isDropped } from '../../store/reverts.ts';
import type { JournalEntry, Task, Team } from '../../store/schema.ts';
import type { TaskFindings } from '../../store/tables/checks.ts';
import type { Tokens } from '../../store/tables/usage.ts';
import { getTask, listAttempts } from '../../store/tasks.ts';
import { awaitsPlan, getTeam } from '../../store/teams.ts';
import { spentOnTasks, wholeTokens } from '../../store/usage.ts';
import {
  offersPlan,
  type TaskVerb,
  type TeamVerb,
  verbsForTask,
  verbsForTeam,
  versionOfPlan,
  versionOfTask,
} from '../../swarm/finish/decisions.ts';
import { type Failure, rulingsFor } from '../../swarm/finish/failures.ts';
import { type ChangedFile, changedIn, type Stretch } from '../../swarm/gates/change/own-work.ts';
import { awaitsApproval } from '../../swarm/tasks/findings.ts';
import { describePushing } from '../../swarm/tasks/following.ts';
import { isSettled } from '../../swarm/tasks/graph.ts';
import { readTeam } from '../../swarm/tasks/snapshot.ts';
import { type Tone, taskTally } from '../activity.ts';
import { isMerged } from '../merged.ts';
import { teamSpending } from '../spending.ts';
import { type Diff, readTaskDiff } from './diff.ts';
import { type Evidence, listEvidence } from './evidence.ts';
import { type Facts, findRisks, type Risk, weigh } from './risks.ts';

// The one reading of a team's work that `swarm review` and the dashboard both show.

export interface Review<Item extends TaskLine = TaskLine> extends Pick<Team, 'status'>, Spending {
  team: string;
  base: string | null;
  /** The accepted work. A decision about the team names it. */
  commit: string;
  /** How the team stands: in a word or two, and as its report or a count of its tasks says. */
  standing: { word: string; tone: Tone };
  summary: string;
  failure: Failure | null;
  /** The version of a plan that awaits approval. A decision about the plan names it. */
  plan: string | null;
  /** Says what drover pushes unasked once the work has passed. */
  pushes: string | null;
  actions: TeamVerb[];
  /** The riskiest first. */
  tasks: Item[];
}

export interface TaskLine extends Pick<Task, 'id' | 'title' | 'status' | 'commit'> {
  /** A digest of how it stands. A decision about the task names it, and the commit. */
  version: string;
  awaitingApproval: boolean;
  dropped: boolean;
  risks: Risk[];
  diffstat: NonNullable<TaskFindings['diffstat']> | null;
  actions: TaskVerb[];
}

export interface ReviewedTask
  extends TaskLine,
    Pick<Task, 'description' | 'after' | 'terms' | 'note' | 'reason' | 'assignee'> {
  /** What was said with the hand-in, which nothing has checked. `by` is null for a person. */
  claim: { by: string | null; text: string } | null;
  evidence: Evidence[];
  diff: Diff;
  attempts: number;
  /** Over all its attempts; null if not known. */
  seconds: number | null;
  tokens: Tokens | null;
  spend: ShownSpend | null;
}

/** By the commits between which they changed. An open page asks again every few seconds. */
const changedFiles = new QuickLRU<string, ChangedFile[]>({ maxSize: 10_000 });

export async function readReview(ctx: Context, name: string): Promise<Review> {
  const { team, tasks } = await readTeam(ctx.db, name);
  await refreshUsage(ctx, { team: name });
  const journal = await readEntries(ctx, team);
  const lines: TaskLine[] = [];
  for (const task of tasks) lines.push(lineOf(await factsOf(team, task, journal)));
  const size = ({ diffstat }: TaskLine): number => (diffstat ? diffstat.insertions + diffstat.deletions + 1 : 0);
  const merged = await isMerged(team, tasks);
  return (await redactorFor(ctx.db, { team: name })).data({
    team: name,
    status: team.status,
    base: team.baseBranch,
    commit: team.accepted,
    ...(await teamSpending(ctx, team)),
    standing: standingOf(team, merged === true && tasks.every(isSettled)),
    summary: team.verdict?.summary ?? `${taskTally(tasks)}.`,
    failure: (team.verdict && team.settings.verified?.failure) ?? null,
    plan: offersPlan(team) ? versionOfPlan(tasks) : null,
    pushes: describePushing(team),
    actions: verbsForTeam(team, merged === false),
    tasks: lines.sort((a, b) => weigh(b.risks) - weigh(a.risks) || size(b) - size(a)),
  });
}

/** These tasks in full. Each is read once, so that its diff is that of the commit which it names. */
export async function readReviewedTasks(ctx: Context, name: string, ids: readonly string[]): Promise<ReviewedTask[]> {
  const team = await getTeam(ctx.db, name);
  const journal = await readEntries(ctx, team);
  const attempts = (await listAttempts(ctx.db, name)).filter(
    ({ task, startCommit }) => startCommit !== null && ids.includes(task),
  );
  await refreshUsage(ctx, { team: name });
  const usage = await spentOnTasks(ctx.db, ctx.config.prices, name);
  const redactor = await redactorFor(ctx.db, { team: name });
  const reviewed: ReviewedTask[] = [];
  for (const id of ids) {
    const facts = await factsOf(team, await getTask(ctx.db, name, id), journal);
    const { description, after, terms, note, reason, assignee, summary, declared } = facts.task;
    const own = attempts.filter(({ task }) => task === id);
    const spent = own.reduce((sum, { startedAt, endedAt }) => sum + (endedAt ?? Date.now()) - startedAt, 0);
    const told = redactor.data({
      ...lineOf(facts),
      ...{ description, after, terms, note, reason, assignee },
      claim: summary ? { by: declared?.byPerson ? null : assignee, text: summary } : null,
      evidence: listEvidence(facts),
      attempts: own.length,
      seconds: own.length > 0 ? Math.round(spent / 1000) : null,
      tokens: wholeTokens(usage.get(id)),
      spend: showSpend(usage.get(id)),
    });
    reviewed.push({ ...told, diff: await readTaskDiff(ctx, team, facts.task, redactor) });
  }
  return reviewed;
}

/** What `swarm review --json` prints. */
export async function readWholeReview(ctx: Context, name: string): Promise<Review<ReviewedTask>> {
  const review = await readReview(ctx, name);
  return {
    ...review,
    tasks: await readReviewedTasks(
      ctx,
      name,
      review.tasks.map(({ id }) => id),
    ),
  };
}

function readEntries({ db }: Context, { name, createdAt }: Team): Promise<JournalEntry[]> {
  const own = db.selectFrom('journal').selectAll().where('team', '=', name).where('at', '>=', createdAt);
  return own.where('event', 'in', eventsWith('rulings')).orderBy('seq').execute();
}

async function factsOf(team: Team, task: Task, journal: readonly JournalEntry[]): Promise<Facts> {
  const stretches = task.findings?.stretches ?? task.commits.map((commit): Stretch => [`${commit}^`, commit]);
  const key = stretches.join();
  // The commits may be on another host, or gone with the repository. The task's diff then says so.
  const files = changedFiles.get(key) ?? (await changedIn(team, stretches).catch(() => null));
  if (files) changedFiles.set(key, files);
  return { team, task, handIns: rulingsFor(journal, task.id), files: files ?? [] };
}

function lineOf(facts: Facts): TaskLine {
  const { team, task } = facts;
  const { id, title, status, commit, findings } = task;
  return {
    ...{ id, title, status, commit, version: versionOfTask(task) },
    awaitingApproval: awaitsApproval(task),
    dropped: isDropped(team, task),
    risks: findRisks(facts),
    diffstat: findings?.diffstat ?? null,
    actions: verbsForTask(team, task),
  };
}

function standingOf(team: Team, merged: boolean): Review['standing'] {
  const { status, verdict } = team;
  if (merged) return { word: 'merged', tone: 'done' };
  if (offersPlan(team)) return { word: 'plan awaits approval', tone: 'blocked' };
  if (verdict?.ok) return { word: 'ready for review', tone: 'done' };
  if (verdict?.awaiting) return { word: 'awaiting approval', tone: 'blocked' };
  if (verdict) return { word: 'not a success', tone: 'trouble' };
  if (status === 'running' && awaitsPlan(team)) return { word: 'planning', tone: 'working' };
  if (status === 'running' || status === 'creating') return { word: 'at work', tone: 'working' };
  return { word: status === 'shutdown' ? 'shut down' : status, tone: 'idle' };
}
