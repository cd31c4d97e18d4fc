import type { Kysely } from 'kysely';

/** What a task is held to, what its worker declared, what the gates and the reviewer found, and a person's approval. */
export async function up(db: Kysely<unknown>): Promise<void> {
  for (const column of ['terms', 'declared', 'findings', 'review', 'approval'])
    await db.schema.alterTable('tasks').addColumn(column, 'text').execute();
}
