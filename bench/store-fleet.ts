import { defaultSpec } from '../src/agents/launch/spec.ts';
import { updateHost } from '../src/store/hosts.ts';
import type { Db, Team } from '../src/store/schema.ts';
import { addTasks } from '../src/store/tasks.ts';
import { atomically } from '../src/store/transaction.ts';
import { describeMember } from '../src/swarm/team/members.ts';

export const HOSTS = Array.from({ length: 20 }, (_, index) => `host-${index}`);
export const TEAMS = Array.from({ length: 40 }, (_, index) => `team-${index}`);
export const WORKERS_PER_TEAM = 50;
const TASKS_PER_TEAM = 200;

const IDLE = {
  generation: 1,
  wanted: 'running',
  state: 'idle',
  proven: true,
  background: false,
  history: {},
  since: 0,
  launchedAt: 0,
  createdAt: 0,
} as const;

export interface Load {
  work: 'message' | 'state change' | 'claim';
  /** Over all hosts; null for as fast as possible. */
  perSecond: number | null;
  seconds: number;
}

/** Each host runs two teams, and has 100 idle workers from all the teams. */
export function seed(db: Db): Promise<void> {
  const hostAt = (index: number): string => HOSTS[index % HOSTS.length] ?? '';
  return atomically(db, async (tx) => {
    // No command starts a watchdog, which would look for the panes.
    for (const host of HOSTS) await updateHost(tx, host, { mode: 'stopped' });
    for (const [index, name] of TEAMS.entries()) {
      const team = teamOn(hostAt(index), name);
      await tx.insertInto('teams').values(team).execute();
      const task = {
        title: 'A task',
        description: 'What it is about. '.repeat(10),
        after: [],
        status: 'open' as const,
      };
      await addTasks(
        tx,
        name,
        Array.from({ length: TASKS_PER_TEAM }, (_, id) => ({ ...task, id: String(id) })),
      );
      const workers = Array.from({ length: WORKERS_PER_TEAM }, (_, at) => {
        const member = describeMember({ dir: '/none', id: '', host: hostAt(index + at) }, team, at + 1, '/none');
        return { ...member, ...IDLE };
      });
      await tx.insertInto('agents').values(workers).execute();
    }
  });
}

function teamOn(host: string, name: string): Team {
  const commit = '0'.repeat(40);
  return {
    ...{ name, host, status: 'running', operator: null, repo: '/none', baseBranch: 'main', baseCommit: commit },
    ...{ accepted: commit, source: { kind: 'plan', file: 'plan.md' }, preamble: '', baseline: null, sealed: true },
    ...{ held: false, verdict: null, createdAt: Date.now() },
    settings: {
      ...{ isolation: 'worktree', member: defaultSpec('/none', {}), providers: ['claude'], workers: WORKERS_PER_TEAM },
      ...{ verifyCommand: null, setupCommand: null, verify: 'end', watchdog: true, freshContext: false },
      ...{ taskTimeout: 1, until: null, failover: null, useLoop: false, autoPr: false },
    },
  };
}
