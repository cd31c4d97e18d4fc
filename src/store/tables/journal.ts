import type { Generated, Selectable } from 'kysely';

export interface JournalTable {
  seq: Generated<number>;
  at: number;
  host: string;
  agent: string | null;
  team: string | null;
  /** A `JournalEvent`, or one that another version of drover recorded. */
  event: string;
  text: string;
  /** A person should be told. */
  alert: boolean;
  /** The evidence. */
  detail: Record<string, unknown> | null;
}

/** One alert on its way through one channel. It is `dropped` when nobody was there, or drover gave up. A person's report counts as a channel. */
export interface Notification {
  /** The alert's `seq` in the journal. */
  entry: number;
  channel: string;
  status: 'owed' | 'sent' | 'dropped';
  attempts: number;
  dueAt: number;
}

export type JournalEntry = Selectable<JournalTable>;
