import { join } from 'node:path';
import { loadEnvironment, saveEnvironment } from '../../agents/launch/environment.ts';
import type { Environment } from '../../providers/provider.ts';
import { REVIEWER_SLOT } from '../../store/reviews.ts';
import type { Agent, Team } from '../../store/schema.ts';
import { inheritedBy } from '../../store/teams.ts';
import { isoTime } from '../../system/clock.ts';
import { agentDir, environmentName, type Home, teamDir } from '../../system/home.ts';

export const MAX_WORKERS = 64;
/** The type of a notice that an inbox file has new mail. It is not itself written to that file. */
export const NEW_MAIL = 'new-mail';
export const REPORT_FILES = { markdown: 'finalize-report.md', json: 'finalize-report.json' } as const;

/** A worker's branch has the same name. Slot 0 is the leader. */
export function memberName(team: string, slot: number): string {
  if (slot === REVIEWER_SLOT) return `${team}-reviewer`;
  return slot === 0 ? `${team}-leader` : `${team}-agent-${slot}`;
}

/** What a member is called within its team: `leader`, `agent-2`, or the name that it joined under. */
export function shortName(team: string, member: string): string {
  return member.startsWith(`${team}-`) ? member.slice(team.length + 1) : member;
}

export function isWorker({ slot }: Pick<Agent, 'slot'>): boolean {
  return slot !== null && slot > 0;
}

export function worktreePath(home: Home, team: string, worker: string): string {
  return join(teamDir(home, team), 'worktrees', shortName(team, worker));
}

/** In the reviewer's folder. */
export function reviewPath(home: Home, team: Pick<Team, 'name'>, file = ''): string {
  return join(teamDir(home, team.name), 'review', file);
}

/** Where the team works and verifies, in the checkout or clone at `root`. */
export function workDir({ settings }: Pick<Team, 'settings'>, root: string): string {
  return join(root, settings.folders?.work ?? '');
}

/** Where the team's folder is now. */
export function folderOf(home: Home, team: Pick<Team, 'name' | 'settings'>): string {
  return team.settings.archive ?? teamDir(home, team.name);
}

/** The folder of a team that is not archived. For one that another tool made, drover's own is only a link to this. */
export function realFolder(home: Home, team: Pick<Team, 'name' | 'settings'>): string {
  return inheritedBy(team)?.dir ?? teamDir(home, team.name);
}

/** `YYYYmmddHHMMSS`, which ends the name of an archived team's folder. */
export function archiveStamp(at: number): string {
  return isoTime(at).replace(/\D/g, '').slice(0, 14);
}

/** drover's own files for the team. They are kept beside its environment, and not in the folder that members read. */
export function privatePath(home: Home, team: string, ...parts: string[]): string {
  return join(agentDir(home, environmentName(team)), ...parts);
}

export function inboxPath(home: Home, team: string, member: string): string {
  return join(teamDir(home, team), 'inbox', `${shortName(team, member)}.jsonl`);
}

export function logPath(home: Home, team: string): string {
  return join(teamDir(home, team), 'watchdog.log');
}

/** The tmux session that shows the team's log. */
export function logSession(team: string): string {
  return `${team}-watchdog`;
}

/** The pull request's branch on the remote. It stays when an archived team is renamed. */
export function resultBranch({ name, settings }: Team): string {
  return `${settings.renamed?.from ?? name}-result${settings.round ? `-${settings.round}` : ''}`;
}

export function sharedPath(home: Home, team: string, file: string): string {
  return join(teamDir(home, team), 'shared', file);
}

/** A file of the report, which moves with the folder when the team is archived. */
export function reportPath(home: Home, team: Pick<Team, 'name' | 'settings'>, file: string): string {
  return join(folderOf(home, team), 'shared', file);
}

/** Commits that are on no branch are kept from garbage collection under these refs. */
export function teamRef(team: string, name: string): string {
  return `refs/drover/${team}/${name}`;
}

export function teamEnvironment(home: Home, team: string): Environment {
  return loadEnvironment(home, environmentName(team));
}

export function saveTeamEnvironment(home: Home, team: string, env: Environment): void {
  saveEnvironment(home, environmentName(team), env);
}
