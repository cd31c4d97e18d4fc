import { join } from 'node:path';
import type { Agent } from '../store/schema.ts';
import { type Home, teamDir } from '../system/home.ts';

/** A worker's branch has the same name. Slot 0 is the leader. */
export function memberName(team: string, slot: number): string {
  return slot === 0 ? `${team}-leader` : `${team}-agent-${slot}`;
}

/** What a member is called within its team: `leader`, `agent-2`, or the name that it joined under. */
export function shortName(team: string, member: string): string {
  return member.startsWith(`${team}-`) ? member.slice(team.length + 1) : member;
}

export function isWorker({ slot }: Pick<Agent, 'slot'>): boolean {
  return slot !== null && slot > 0;
}

export function worktreePath(home: Home, team: string, slot: number, name = memberName(team, slot)): string {
  return join(teamDir(home, team), 'worktrees', shortName(team, name));
}

export function sharedPath(home: Home, team: string, file: string): string {
  return join(teamDir(home, team), 'shared', file);
}

export function finalizedPath(home: Home, team: string): string {
  return join(teamDir(home, team), '.finalized');
}

/** Commits that are on no branch are kept from garbage collection under these refs. */
export function teamRef(team: string, name: string): string {
  return `refs/drover/${team}/${name}`;
}
