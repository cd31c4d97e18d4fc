import { type Kysely, PostgresIntrospector, sql } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  await prepareForPruning(db);
  await indexForLongPlans(db);
  await logTaskChanges(db);
}

/** Notes when a store that was in use came to this release. Earlier ones kept mail and teams for good, and those stay. */
async function prepareForPruning(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('upgrades')
    .addColumn('at', 'bigint', (column) => column.notNull())
    .execute();
  await sql`insert into upgrades (at) select ${sql.lit(Date.now())}
    where exists (select 1 from agents) or exists (select 1 from teams)`.execute(db);
  await db.schema.alterTable('messages').addColumn('seenAt', 'bigint').execute();
  await db.schema.createIndex('messages_created').on('messages').column('createdAt').execute();
}

/** Finds a task's or a worker's few rows among the thousands of a long plan. */
async function indexForLongPlans(db: Kysely<unknown>): Promise<void> {
  await db.schema.dropIndex('attempts_team').execute();
  await db.schema.dropIndex('messages_recipient').execute();
  await db.schema.createIndex('attempts_of_task').on('attempts').columns(['team', 'task']).execute();
  await db.schema.createIndex('attempts_of_agent').on('attempts').columns(['team', 'agent']).execute();
  await db.schema
    .createIndex('attempts_open')
    .on('attempts')
    .columns(['team', 'id'])
    .where(sql<boolean>`phase <> 'ended'`)
    .execute();
  await db.schema.createIndex('messages_waiting').on('messages').columns(['recipient', 'status']).execute();
  await db.schema.createIndex('messages_sent').on('messages').columns(['recipient', 'createdAt']).execute();
}

/** The store itself notes each write to a task or an attempt, whoever makes it, and keeps about the last 1,000 notes. */
async function logTaskChanges(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('changes')
    .addColumn('seq', 'integer', (column) => column.primaryKey().autoIncrement())
    .addColumn('team', 'text', (column) => column.notNull())
    .addColumn('task', 'text', (column) => column.notNull())
    .execute();
  const trim = 'delete from changes where new.seq % 100 = 0 and seq < new.seq - 1000';
  await addTrigger(db, 'insert', 'changes', trim);
  for (const [table, task] of Object.entries({ tasks: 'id', attempts: 'task' })) {
    for (const [write, rows] of Object.entries({ insert: ['new'], update: ['old', 'new'], delete: ['old'] })) {
      const touched = rows.map((row) => `select ${row}.team, ${row}.${task}`).join(' union ');
      await addTrigger(db, write, table, `insert into changes (team, task) ${touched}`);
    }
  }
}

async function addTrigger(db: Kysely<unknown>, write: string, table: string, action: string): Promise<void> {
  const name = `${table}_${write}`;
  const head = `create trigger ${name} after ${write} on ${table} for each row`;
  const statements =
    db.introspection instanceof PostgresIntrospector
      ? [
          `create function ${name}() returns trigger language plpgsql as $$ begin ${action}; return null; end $$`,
          `${head} execute function ${name}()`,
        ]
      : [`${head} begin ${action}; end`];
  for (const statement of statements) await sql.raw(statement).execute(db);
}
