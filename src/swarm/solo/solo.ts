import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { defaultSpec } from '../../agents/launch/spec.ts';
import type { AgentSpec, Team, TeamSettings } from '../../store/schema.ts';
import { readIfExists, writeWhole } from '../../system/files.ts';
import { type Home, teamDir } from '../../system/home.ts';
import type { ProcessId } from '../../system/process-table.ts';
import { worktreePath } from '../workspace/layout.ts';

/** No team has a dot in its name. */
const SUFFIX = '.solo';

/** The workspace that `spawn --worktree` made for an agent in no team. It is kept in a file, since it can outlast the agent. */
export interface Solo
  extends Pick<Team, 'repo' | 'baseBranch' | 'baseCommit'>,
    Pick<TeamSettings, 'folders' | 'setupCommand'>,
    Pick<AgentSpec, 'permissions' | 'grants'> {
  /** The agent's name, and its branch's. */
  name: string;
  /** The process that is making it. Until that is done, it holds no work. */
  maker?: ProcessId | undefined;
}

export function soloDir(home: Home, name: string): string {
  return teamDir(home, name + SUFFIX);
}

export function soloRoot(home: Home, name: string): string {
  return worktreePath(home, name + SUFFIX, name);
}

export function findSolo(home: Home, name: string): Solo | null {
  return JSON.parse(readIfExists(recordPath(home, name)) ?? 'null');
}

export function saveSolo(home: Home, solo: Solo): void {
  writeWhole(recordPath(home, solo.name), JSON.stringify(solo));
}

/** All on this machine, also those whose agents have been removed. */
export function listSolos(home: Home): Solo[] {
  const folders = existsSync(teamDir(home, '')) ? readdirSync(teamDir(home, '')) : [];
  return folders.flatMap((each) => (each.endsWith(SUFFIX) && findSolo(home, each.slice(0, -SUFFIX.length))) || []);
}

/** To the code for workspaces, the agent is the one worker of a team. That team is never stored. */
export function asTeam(home: Home, solo: Solo): Team {
  const { repo, baseBranch, baseCommit, folders, setupCommand, permissions, grants } = solo;
  const member = { ...defaultSpec(repo, { permissions }), grants };
  return {
    ...{ name: solo.name + SUFFIX, host: home.host, status: 'running', operator: null, createdAt: 0 },
    ...{ repo, baseBranch, baseCommit, accepted: baseCommit, source: { kind: 'goal', goal: '' }, preamble: '' },
    ...{ baseline: 'not_run', sealed: true, held: false, verdict: null },
    settings: {
      ...{ isolation: 'worktree', member, providers: [], workers: 1, folders, setupCommand },
      ...{ verifyCommand: null, verify: 'end', watchdog: false, freshContext: false, taskTimeout: 0 },
      ...{ until: null, failover: null, useLoop: false, autoPr: false },
    },
  };
}

function recordPath(home: Home, name: string): string {
  return join(soloDir(home, name), 'workspace.json');
}
