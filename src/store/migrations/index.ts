import type { Migration } from 'kysely';

/** A released migration is never edited: add the next number. Each is loaded only if it is to be run. */
export const MIGRATIONS: Record<string, Migration> = {
  '001-start': { up: async (db) => (await import('./001-start.ts')).up(db) },
  '002-hosts': { up: async (db) => (await import('./002-hosts.ts')).up(db) },
  '003-journal-events': { up: async (db) => (await import('./003-journal-events.ts')).up(db) },
  '004-task-checks': { up: async (db) => (await import('./004-task-checks.ts')).up(db) },
  '005-usage': { up: async (db) => (await import('./005-usage.ts')).up(db) },
  '006-pruning': { up: async (db) => (await import('./006-pruning.ts')).up(db) },
};
