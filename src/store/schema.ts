import type { Kysely } from 'kysely';
import type { Agent } from './tables/agents.ts';
import type { Host, LeaseTable, RequestTable } from './tables/hosts.ts';
import type { JournalTable, Notification } from './tables/journal.ts';
import type { MessageTable } from './tables/messages.ts';
import type { HandbackTable, Subagent } from './tables/subagents.ts';
import type { AttemptTable, Task, TaskChange } from './tables/tasks.ts';
import type { Team } from './tables/teams.ts';
import type { Quota, Tally, UsageReading, UsageRow } from './tables/usage.ts';

export type * from './tables/agent-history.ts';
export * from './tables/agents.ts';
export type * from './tables/hosts.ts';
export type * from './tables/journal.ts';
export type * from './tables/messages.ts';
export type * from './tables/subagents.ts';
export type * from './tables/tasks.ts';
export type * from './tables/teams.ts';
export type * from './tables/usage.ts';

// Times are epoch milliseconds. A column that holds an object or a boolean is listed in columns.ts.

export interface Schema {
  agents: Agent;
  messages: MessageTable;
  teams: Team;
  tasks: Task;
  attempts: AttemptTable;
  changes: TaskChange;
  journal: JournalTable;
  notifications: Notification;
  hosts: Host;
  leases: LeaseTable;
  requests: RequestTable;
  subagents: Subagent;
  handbacks: HandbackTable;
  usage: UsageRow;
  tallies: Tally;
  readings: UsageReading;
  quotas: Quota;
  /** When the store came from a release that pruned only its journal. A store made since has no row. */
  upgrades: { at: number };
}

/** The store, or a transaction on it. */
export type Db = Kysely<Schema>;
