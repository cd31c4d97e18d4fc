import type { Context } from '../../agents/context.ts';
import type { Spending } from '../../agents/usage/shown.ts';
import { journalPages } from '../../store/journal.ts';
import { redactorFor } from '../../store/redaction.ts';
import type { JournalEntry, Task, Team } from '../../store/schema.ts';
import { listTasks } from '../../store/tasks.ts';
import { listTeams } from '../../store/teams.ts';
import { type Failure, failureOfTask, rulingsFor } from '../../swarm/finish/failures.ts';
import { approveCommand, awaitsApproval } from '../../swarm/tasks/findings.ts';
import { isSettled } from '../../swarm/tasks/graph.ts';
import { isoTime } from '../../system/clock.ts';
import { oneLine } from '../../system/text.ts';
import { taskTally } from '../activity.ts';
import { isMerged } from '../merged.ts';
import type { Need } from '../needs.ts';
import { teamSpending } from '../spending.ts';
import { LEFT_BEHIND_MS, needOfUnfinished } from '../unfinished.ts';

/** How a team stands. */
export interface TeamNight extends Pick<Team, 'status'>, Spending {
  team: string;
  /** Its report's verdict and summary. Without a report, null and a count of its tasks. */
  ok: boolean | null;
  summary: string;
  shutDownAt: string | null;
  /** As `isMerged` says. */
  merged: boolean | null;
  awaitingApproval: string[];
  /** The tasks that are neither done nor skipped, once it has ended or been shut down. */
  unfinished: Pick<Task, 'id' | 'title' | 'status' | 'reason'>[];
  failures: Failure[];
}

export async function readTeamNight(ctx: Context, team: Team): Promise<TeamNight> {
  const { name, status, verdict, settings } = team;
  const tasks = await listTasks(ctx.db, name);
  const ended = verdict !== null || status === 'shutdown' || status === 'archived';
  const left = tasks.filter((task) => !isSettled(task));
  // While the team is at work, only a blocked task's failure is the last word on it.
  const stopped = left.filter((task) => ended || task.status === 'blocked');
  const judged = await lastJudged(ctx, team, stopped);
  return {
    team: name,
    status,
    ok: verdict?.ok ?? null,
    summary: verdict?.summary ?? `${taskTally(tasks)}.`,
    shutDownAt: status === 'running' ? null : isoTime(settings.shutdown?.at ?? null),
    merged: await isMerged(team, tasks),
    awaitingApproval: tasks.filter(awaitsApproval).map(({ id }) => id),
    unfinished: ended
      ? left.map(({ id, title, status, reason }) => ({ id, title: oneLine(title), status, reason }))
      : [],
    failures: [
      (verdict && settings.verified?.failure) ?? [],
      ...stopped.map((task) => failureOfTask(judged.get(task.id) ?? [], task) ?? []),
    ].flat(),
    ...(await teamSpending(ctx, team)),
  };
}

/** For each of these tasks, the entry with the gates' rulings on its last hand-in. */
async function lastJudged({ db }: Context, team: Team, tasks: readonly Task[]): Promise<Map<string, [JournalEntry]>> {
  const last = new Map<string, [JournalEntry]>();
  const ids = new Set(tasks.map(({ id }) => id));
  if (ids.size === 0) return last;
  for await (const page of journalPages(db, { team: team.name, since: team.createdAt })) {
    for (const entry of page) {
      const id = entry.detail?.task;
      if (typeof id === 'string' && ids.has(id) && rulingsFor([entry], id).length > 0) last.set(id, [entry]);
    }
  }
  return last;
}

/** What waits in the teams that were shut down in the last week. */
export async function readLeftBehind(ctx: Context): Promise<Need[]> {
  const needs: Need[] = [];
  for (const team of await listTeams(ctx.db)) {
    if (team.status === 'shutdown' && (team.settings.shutdown?.at ?? 0) > Date.now() - LEFT_BEHIND_MS)
      needs.push(...needsAfterShutdown(await readTeamNight(ctx, team)));
  }
  return (await redactorFor(ctx.db)).data(needs);
}

/** What a team that is shut down or archived has left still waits for a person. */
export function needsAfterShutdown(night: TeamNight): Need[] {
  const { team, status, ok, summary, unfinished, awaitingApproval } = night;
  const need = (kind: Need['kind'], title: string, detail: string, command: string): Need => {
    return {
      kind,
      agents: [],
      team,
      task: null,
      title: `Team ${team} ${title}`,
      detail: oneLine(detail, 300),
      since: night.shutDownAt,
      command,
    };
  };
  if (status === 'archived' && night.merged === false)
    return [need('finished', 'is archived, but its work is not merged', summary, `drover swarm review ${team}`)];
  if (status !== 'shutdown') return [];
  const needs: Need[] = [];
  if (unfinished.length > 0) needs.push(needOfUnfinished(team, unfinished, night.shutDownAt));
  if (awaitingApproval.length > 0)
    needs.push(need('approval', 'is awaiting approval', summary, approveCommand(team, awaitingApproval)));
  if (needs.length > 0 || !(night.merged === false || night.failures.length > 0)) return needs;
  const title = ok === null ? 'was shut down before its report' : ok ? 'is ready for review' : 'ended without success';
  return [need(ok ? 'finished' : 'unfinished', title, summary, `drover swarm review ${team}`)];
}
