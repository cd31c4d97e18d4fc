import type { Context } from '../agents/context.ts';
import type { Spending } from '../agents/usage/shown.ts';
import { parseJson } from '../providers/shared/json.ts';
import type { Team } from '../store/schema.ts';
import { getTeam, listTeams } from '../store/teams.ts';
import type { FinalizeReport } from '../swarm/finish/report.ts';
import { describeFollowing, describePushing } from '../swarm/tasks/following.ts';
import { readTeam, type TeamSnapshot } from '../swarm/tasks/snapshot.ts';
import { decideTeam } from '../swarm/team/decide/decide.ts';
import { isFinalized, readSituation } from '../swarm/team/decide/situation.ts';
import { REPORT_FILES, sharedPath } from '../swarm/workspace/layout.ts';
import { readIfExists } from '../system/files.ts';
import { teamDir } from '../system/home.ts';
import { oneLine } from '../system/text.ts';
import { type QuotaView, readQuotas, teamSpending } from './spending.ts';
import { type AgentStatus, viewAgents } from './status.ts';
import { type TaskView, viewTask } from './tasks.ts';

/** Why a team is where it is. */
export interface TeamReasons {
  /** What it is waiting for; null once it has come to its end. */
  waiting: string | null;
  /** Why it cannot go on; null if it can, or is done. */
  stuck: string | null;
  /** How its pull request is followed, or that it has ended. */
  following: string | null;
  /** What drover will push unasked. */
  pushes: string | null;
}

export interface TeamStatus extends TeamReasons, Spending, Pick<Team, 'status' | 'repo' | 'held'> {
  team: string;
  dir: string;
  finalized: boolean;
  /** The report's verdict; null until the team is finalized. */
  ok: boolean | null;
  /** Only a person's approval keeps it from being ok. */
  awaitingApproval: boolean;
  summary: string | null;
  pullRequest: string | null;
  tasks: TaskView[];
  agents: AgentStatus[];
  quotas: QuotaView[];
}

export async function teamStatus(ctx: Context, name: string): Promise<TeamStatus> {
  const snapshot = await readTeam(ctx.db, name);
  const { team, tasks, members } = snapshot;
  const verdict = isFinalized(ctx, team) ? team.verdict : null;
  return {
    team: name,
    status: team.status,
    dir: teamDir(ctx.home, name),
    repo: team.repo,
    held: team.held,
    finalized: verdict !== null,
    ok: verdict?.ok ?? null,
    awaitingApproval: verdict?.awaiting ?? false,
    summary: verdict?.summary ?? null,
    pullRequest: team.settings.pullRequest?.url ?? null,
    ...(await teamReasons(ctx, snapshot)),
    tasks: tasks.map(viewTask),
    agents: await viewAgents(ctx, members),
    quotas: await readQuotas(ctx.db, members),
    ...(await teamSpending(ctx, team)),
  };
}

export async function teamReasons(ctx: Context, snapshot: TeamSnapshot): Promise<TeamReasons> {
  const { outlook, waiting } = decideTeam(await readSituation(ctx, snapshot), Date.now());
  return {
    waiting: waiting && oneLine(waiting),
    stuck: outlook.kind === 'stuck' ? oneLine(outlook.why) : null,
    following: describeFollowing(snapshot.team, Date.now()),
    pushes: describePushing(snapshot.team),
  };
}

export async function allTeamsStatus(ctx: Context): Promise<TeamStatus[]> {
  return Promise.all((await listTeams(ctx.db)).map(({ name }) => teamStatus(ctx, name)));
}

/** Null until the team is finalized, and on any host but its own. */
export async function readFinalization(ctx: Context, name: string): Promise<FinalizeReport | null> {
  const team = await getTeam(ctx.db, name);
  const text = isFinalized(ctx, team) ? readIfExists(sharedPath(ctx.home, name, REPORT_FILES.json)) : null;
  const report = parseJson(text ?? '') as FinalizeReport | undefined;
  // A finalize that failed leaves the report of an earlier one.
  return report && report.summary === team.verdict?.summary ? report : null;
}
