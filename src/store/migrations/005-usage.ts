import { type ColumnDefinitionBuilder, type CreateTableBuilder, type Kysely, PostgresIntrospector, sql } from 'kysely';

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

/** The ledger of what agents used, how far their records have been read, and how full each subscription is. */
export async function up(db: Kysely<unknown>): Promise<void> {
  await withFigures(db.schema.createTable('usage').addColumn('key', 'text', (column) => column.primaryKey()))
    .addColumn('attempt', 'integer')
    .addColumn('provider', 'text', required)
    .execute();
  await db.schema.createIndex('usage_at').on('usage').column('at').execute();
  await db.schema.createIndex('usage_agent').on('usage').columns(['agent', 'at']).execute();
  await db.schema.createIndex('usage_team').on('usage').columns(['team', 'task']).execute();

  await withFigures(db.schema.createTable('tallies')).execute();
  await db.schema.createIndex('tallies_agent').on('tallies').columns(['agent', 'at']).execute();
  await db.schema.createIndex('tallies_team').on('tallies').columns(['team', 'task']).execute();

  await db.schema
    .createTable('readings')
    .addColumn('agent', 'text', required)
    .addColumn('provider', 'text', required)
    .addColumn('conversation', 'text', required)
    .addColumn('generation', 'integer', required)
    .addColumn('since', 'bigint')
    .addColumn('marks', 'text', required)
    .addPrimaryKeyConstraint('readings_key', ['agent', 'provider', 'conversation'])
    .execute();
  await readEarlierConversations(db);

  await db.schema
    .createTable('quotas')
    .addColumn('host', 'text', required)
    .addColumn('provider', 'text', required)
    .addColumn('login', 'text', (column) => column.notNull().defaultTo(''))
    .addColumn('window', 'text', required)
    .addColumn('usedPercent', 'double precision', required)
    .addColumn('step', 'double precision', (column) => column.notNull().defaultTo(0))
    .addColumn('resetsAt', 'bigint')
    .addColumn('at', 'bigint', required)
    .addPrimaryKeyConstraint('quotas_key', ['host', 'provider', 'login', 'window'])
    .execute();
  if (db.introspection instanceof PostgresIntrospector) await announceChanges(db);
}

/** The columns that a request has in common with an hour's sums. */
function withFigures(table: CreateTableBuilder<string, string>): CreateTableBuilder<string, string> {
  return table
    .addColumn('at', 'bigint', required)
    .addColumn('host', 'text', required)
    .addColumn('agent', 'text', required)
    .addColumn('earlier', 'boolean', required)
    .addColumn('team', 'text')
    .addColumn('task', 'text')
    .addColumn('model', 'text')
    .addColumn('requests', 'bigint', required)
    .addColumn('input', 'bigint', required)
    .addColumn('cached', 'bigint', required)
    .addColumn('cacheWrites', 'bigint', required)
    .addColumn('output', 'bigint', required)
    .addColumn('cost', 'double precision');
}

/** Has the agents' conversations so far read from their start. The journal names those that they have left. */
async function readEarlierConversations(db: Kysely<unknown>): Promise<void> {
  const named = (field: string): unknown => sql`cast(detail as ${sql.raw(jsonType(db))}) ->> ${sql.lit(field)}`;
  await sql`insert into readings (agent, provider, conversation, generation, since, marks)
    select name, provider, conversation, generation, "createdAt", '{}' from agents
      where wanted <> 'removed' and conversation is not null
    union select name, ${named('provider')}, ${named('conversation')}, generation, "createdAt", '{}'
      from agents join journal on journal.agent = name and at >= "createdAt"
      where wanted <> 'removed' and case when detail like '%"provider":"%","conversation":"%'
        then ${named('conversation')} is not null and ${named('provider')} is not null else false end`.execute(db);
}

function jsonType(db: Kysely<unknown>): string {
  return db.introspection instanceof PostgresIntrospector ? 'json' : 'text';
}

/** A team's own host holds it to its budget and its reserve, so it is woken by what its members use anywhere. */
async function announceChanges(db: Kysely<unknown>): Promise<void> {
  const concerned = {
    usage: 'select host from teams where name = new.team',
    quotas: 'select teams.host from teams join agents on team = teams.name where agents.host = new.host',
  };
  for (const [table, hosts] of Object.entries(concerned)) {
    const announce = `create function announce_${table}() returns trigger language plpgsql as $$
      begin perform pg_notify('changes', host) from (${hosts}) as concerned (host); return null; end $$`;
    const trigger = `create trigger announce after insert or update on ${table}
      for each row execute function announce_${table}()`;
    for (const statement of [announce, trigger]) await sql.raw(statement).execute(db);
  }
}
