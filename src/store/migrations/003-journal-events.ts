import type { Kysely } from 'kysely';

/** Finds an agent's entries of one kind without passing all its others. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema.createIndex('journal_event').on('journal').columns(['agent', 'event', 'at']).execute();
}
