import type { Migration } from 'kysely';
import * as start from './001-start.ts';
import * as hosts from './002-hosts.ts';
import * as journalEvents from './003-journal-events.ts';
import * as taskChecks from './004-task-checks.ts';
import * as usage from './005-usage.ts';
import * as pruning from './006-pruning.ts';

/** A released migration is never edited: add the next number. */
export const MIGRATIONS: Record<string, Migration> = {
  '001-start': start,
  '002-hosts': hosts,
  '003-journal-events': journalEvents,
  '004-task-checks': taskChecks,
  '005-usage': usage,
  '006-pruning': pruning,
};
