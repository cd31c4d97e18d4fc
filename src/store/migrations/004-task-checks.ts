import { type Kysely, sql } from 'kysely';

/** What a task is held to, what its worker declared, what the gates and the reviewer found, and a person's approval. */
export async function up(db: Kysely<unknown>): Promise<void> {
  for (const column of ['terms', 'declared', 'findings', 'review', 'approval'])
    await db.schema.alterTable('tasks').addColumn(column, 'text').execute();

  // A task that an agent skipped under an earlier release has had no person's approval either.
  const skipped = sql<{ team: string; id: string; reason: string }>`select team, id, reason from tasks
    where status = 'skipped' and reason like 'skipped by %' and reason != 'skipped by user'`;
  for (const { team, id, reason } of (await skipped.execute(db)).rows) {
    const approval = {
      of: 'skip',
      by: reason.replace('skipped by ', ''),
      why: 'no reason was given',
      approvedAt: null,
    };
    await sql`update tasks set approval = ${JSON.stringify(approval)} where team = ${team} and id = ${id}`.execute(db);
  }
}
