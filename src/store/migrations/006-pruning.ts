import { type Kysely, sql } from 'kysely';

/** Notes when a store that was in use came to this release. Earlier ones kept mail and teams for good, and those stay. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('upgrades')
    .addColumn('at', 'bigint', (column) => column.notNull())
    .execute();
  await sql`insert into upgrades (at) select ${sql.lit(Date.now())}
    where exists (select 1 from agents) or exists (select 1 from teams)`.execute(db);
  await db.schema.createIndex('messages_created').on('messages').column('createdAt').execute();
}
