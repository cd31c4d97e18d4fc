import { rmSync } from 'node:fs';
import { DroverError } from '../system/errors.ts';
import { finalizedPath } from '../system/home.ts';
import { checkName } from '../system/names.ts';
import type { Db, Team, TeamSettings } from './schema.ts';
import { homeOf } from './sharing.ts';
import type { StoredPullRequest } from './tables/pull-requests.ts';
import type { GoalSource } from './tables/teams.ts';
import { atomically } from './transaction.ts';

export async function findTeam(db: Db, name: string): Promise<Team | null> {
  const team = await db.selectFrom('teams').selectAll().where('name', '=', name).executeTakeFirst();
  return team ? asSeenHere(db, team) : null;
}

export async function getTeam(db: Db, name: string): Promise<Team> {
  const team = await findTeam(db, checkName(name, 'team'));
  if (!team) throw new DroverError('usage', `there is no team named "${name}".`, 'List them: drover swarm status');
  return team;
}

/** Oldest first, and without the archived ones unless they are asked for. */
export async function listTeams(db: Db, { archived = false } = {}): Promise<Team[]> {
  const all = db.selectFrom('teams').selectAll().orderBy('createdAt');
  const query = archived ? all : all.where('status', '!=', 'archived');
  return (await query.execute()).map((team) => asSeenHere(db, team));
}

/** A change to the team's `verdictBasis` reopens it. */
export function updateTeam(db: Db, name: string, changes: Partial<Team>): Promise<void> {
  return atomically(db, async (tx) => {
    const before = await findTeam(tx, name);
    if (before?.verdict && verdictBasis(before) !== verdictBasis({ ...before, ...changes })) await reopenTeam(tx, name);
    await tx.updateTable('teams').set(changes).where('name', '=', name).execute();
  });
}

/** Changes some of a team's settings, keeping what another process has done to the rest, and returns the team. */
export function changeSettings(db: Db, name: string, changes: Partial<TeamSettings>): Promise<Team> {
  return atomically(db, async (tx) => {
    const team = await getTeam(tx, name);
    const settings = { ...team.settings, ...changes };
    await updateTeam(tx, name, { settings });
    return { ...team, settings };
  });
}

/**
 * Moves the accepted work outside a hand-in, and withdraws the verdict. False, with nothing changed, if the work or the
 * team's host is no longer as in `team`. Keep `commit` under a ref, and `share` it, first.
 */
export function moveAccepted(db: Db, team: Team, commit: string): Promise<boolean> {
  return atomically(db, async (tx) => {
    const { accepted, host } = await getTeam(tx, team.name);
    if (accepted !== team.accepted || host !== team.host) return false;
    await updateTeam(tx, team.name, { accepted: commit });
    await reopenTeam(tx, team.name);
    return true;
  });
}

export function changePullRequest(db: Db, name: string, changes: Partial<StoredPullRequest>): Promise<Team> {
  return atomically(db, async (tx) => {
    const { pullRequest } = (await getTeam(tx, name)).settings;
    return changeSettings(tx, name, { pullRequest: { url: null, ...pullRequest, ...changes } });
  });
}

/** Whether the pull request that the team follows has feedback for which no round is left. */
export function hasUnmetFeedback({ settings: { followPr, pullRequest } }: Pick<Team, 'settings'>): boolean {
  return followPr === true && pullRequest?.spent === true && !pullRequest.ended;
}

/** What a verdict depends on, apart from the tasks and their work. */
export function verdictBasis({ sealed, settings }: Team): string {
  const { verifyCommand, autoPr, untested, gatesOff = [], reverting } = settings;
  return JSON.stringify([
    sealed,
    verifyCommand,
    autoPr,
    !untested,
    gatesOff,
    reverting?.at,
    hasUnmetFeedback({ settings }),
  ]);
}

/**
 * Withdraws the team's verdict, so that a new report is written. `updateTeam` and every change to a task do this by
 * themselves. Call it only on lifting what a team may have been stuck on, such as the lack of a worker.
 */
export async function reopenTeam(tx: Db, name: string): Promise<void> {
  if ((await getTeam(tx, name)).verdict === null) return;
  await updateTeam(tx, name, { verdict: null });
  rmSync(finalizedPath(homeOf(tx), name), { force: true });
}

/** For what needs the refs that `prune` has removed. */
export function refuseIfPruned({ name, settings: { pruned } }: Team, ...hints: string[]): void {
  if (!pruned) return;
  const where = `${pruned.branch}, at ${pruned.commit.slice(0, 10)}`;
  throw new DroverError('refused', `team ${name} was pruned once its work was on ${where}.`, ...hints);
}

/** Whether drover hands out the team's tasks and accepts its work. If not, the team's own leader does, unseen. */
export function assignsTasks(team: Pick<Team, 'settings'>): boolean {
  return inheritedBy(team) === undefined;
}

/** The folder and the workers' branches of a team that another tool made. That tool's scripts still write there. */
export function inheritedBy({ settings }: Pick<Team, 'settings'>): { dir: string; branches: string[] } | undefined {
  return settings.takenOver;
}

/** Whether the team's leader has yet to break its goal into tasks. */
export function awaitsPlan(team: Team): boolean {
  return !team.sealed && assignsTasks(team) && planApproval(team) !== 'awaited';
}

/** How far the plan of a team with `--approve-plan` has come. Undefined for any other team. */
export function planApproval({ source }: Pick<Team, 'source'>): GoalSource['approval'] {
  return source.kind === 'goal' ? source.approval : undefined;
}

/** A team on several hosts has a clone on each, and on each its `repo` is that clone. */
function asSeenHere(db: Db, team: Team): Team {
  return { ...team, repo: team.settings.spread?.clones[homeOf(db).host] ?? team.repo };
}
