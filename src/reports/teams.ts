import type { Context } from '../agents/context.ts';
import { parseJson } from '../providers/shared/json.ts';
import type { Team } from '../store/schema.ts';
import { getTeam, listTeams } from '../store/teams.ts';
import { isFinalized } from '../swarm/finish/finalize.ts';
import type { FinalizeReport } from '../swarm/finish/report.ts';
import { readTeam } from '../swarm/tasks/snapshot.ts';
import { REPORT_FILES, sharedPath } from '../swarm/workspace/layout.ts';
import { readIfExists } from '../system/files.ts';
import { teamDir } from '../system/home.ts';
import { type AgentStatus, viewAgents } from './status.ts';
import { type TaskView, viewTask } from './tasks.ts';

export interface TeamStatus {
  team: string;
  status: Team['status'];
  dir: string;
  repo: string;
  held: boolean;
  finalized: boolean;
  /** The report's verdict; null until the team is finalized. */
  ok: boolean | null;
  summary: string | null;
  tasks: TaskView[];
  agents: AgentStatus[];
}

export async function teamStatus(ctx: Context, name: string): Promise<TeamStatus> {
  const { team, tasks, members } = await readTeam(ctx.db, name);
  const verdict = isFinalized(ctx, team) ? team.verdict : null;
  return {
    team: name,
    status: team.status,
    dir: teamDir(ctx.home, name),
    repo: team.repo,
    held: team.held,
    finalized: verdict !== null,
    ok: verdict?.ok ?? null,
    summary: verdict?.summary ?? null,
    tasks: tasks.map(viewTask),
    agents: await viewAgents(ctx, members),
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
