import type { Kysely } from 'kysely';
import type { AgentTable } from './tables/agents.ts';
import type { HostTable } from './tables/hosts.ts';
import type { JournalTable, NotificationTable } from './tables/journal.ts';
import type { MessageTable } from './tables/messages.ts';
import type { HandbackTable, SubagentTable } from './tables/subagents.ts';
import type { AttemptTable, TaskTable } from './tables/tasks.ts';
import type { TeamTable } from './tables/teams.ts';

export type * from './tables/agent-history.ts';
export * from './tables/agents.ts';
export type * from './tables/hosts.ts';
export type * from './tables/journal.ts';
export type * from './tables/messages.ts';
export type * from './tables/subagents.ts';
export type * from './tables/tasks.ts';
export type * from './tables/teams.ts';

// Times are epoch milliseconds. A column that holds an object or a boolean is listed in columns.ts.

export interface Schema {
  agents: AgentTable;
  messages: MessageTable;
  teams: TeamTable;
  tasks: TaskTable;
  attempts: AttemptTable;
  journal: JournalTable;
  notifications: NotificationTable;
  hosts: HostTable;
  subagents: SubagentTable;
  handbacks: HandbackTable;
}

/** The store, or a transaction on it. */
export type Db = Kysely<Schema>;
