import type { Agent, Attempt, Task } from '../../src/store/schema.ts';
import type { TeamSituation } from '../../src/swarm/team/decide/situation.ts';
import { agentRow, MINUTE, START, timings } from './situations.ts';

export const taskRow = (id: string, changes: Partial<Task> = {}) =>
  ({ id, status: 'open', after: [], mirror: null, commit: null, attempts: 0, ...changes }) as Task;

export const workerRow = (slot: number, changes: Partial<Agent> = {}) =>
  agentRow(`w${slot}`, { team: 't', slot, ...changes });

export const attemptRow = (id: number, task: string, agent: string, changes: Partial<Attempt> = {}) =>
  ({
    id,
    task,
    agent,
    phase: 'working',
    outcome: null,
    startCommit: 'c',
    startedAt: START,
    excusedMs: 0,
    ...changes,
  }) as Attempt;

/** The running team "t" on the host "here", with one idle worker and no task unless `changes` says otherwise. */
export function teamSituation({ team = {}, settings = {}, ...changes } = {}): TeamSituation {
  return {
    team: {
      ...{ name: 't', host: 'here', status: 'running', sealed: true, held: false, baseline: 'pass' },
      source: { kind: 'plan' },
      settings: {
        ...{ watchdog: true, until: null, failover: null, taskTimeout: 60 * MINUTE },
        ...{ isolation: 'worktree', verify: 'each', verifyCommand: 'test', ...settings },
      },
      ...team,
    },
    ...{ tasks: [], members: [workerRow(1)], attempts: [], history: changes.attempts ?? [], mail: [] },
    ...{
      hosts: [],
      neighbours: [],
      allowances: new Map(),
      finalized: false,
      shortOfMemory: false,
      timings,
      ...changes,
    },
  } as TeamSituation;
}
