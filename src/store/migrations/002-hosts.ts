import { type Kysely, PostgresIntrospector, sql } from 'kysely';

export async function up(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .createTable('leases')
    .addColumn('host', 'text', (column) => column.primaryKey())
    .addColumn('holder', 'text', (column) => column.notNull())
    .addColumn('offer', 'text', (column) => column.notNull())
    .addColumn('renewedAt', 'bigint', (column) => column.notNull())
    .addColumn('expiresAt', 'bigint', (column) => column.notNull())
    .execute();

  await db.schema
    .createTable('requests')
    .addColumn('id', 'integer', (column) => column.primaryKey().autoIncrement())
    .addColumn('host', 'text', (column) => column.notNull())
    .addColumn('question', 'text', (column) => column.notNull())
    .addColumn('status', 'text', (column) => column.notNull())
    .addColumn('reply', 'text')
    .addColumn('expiresAt', 'bigint', (column) => column.notNull())
    .execute();

  await db.schema.createIndex('agents_host').on('agents').column('host').execute();
  await db.schema.createIndex('agents_team').on('agents').column('team').execute();
  await db.schema.createIndex('attempts_team').on('attempts').column('team').execute();
  if (db.introspection instanceof PostgresIntrospector) await announceChanges(db);
}

/** A change wakes only the hosts that it concerns. Each query names them, given the row as `new`. */
async function announceChanges(db: Kysely<unknown>): Promise<void> {
  const ofTeam = 'select host from teams where name = new.team';
  const concerned = {
    agents: `select new.host union ${ofTeam}`,
    attempts: `select host from agents where name = new.agent union ${ofTeam}`,
    messages: 'select host from agents where name = new.recipient',
    requests: "select new.host where new.status = 'asked'",
    tasks: ofTeam,
    teams: `select new.host union select host from agents where team = new.name
      and (tg_op = 'INSERT' or (new.status, new.held, new.settings) <> (old.status, old.held, old.settings))`,
  };
  for (const [table, hosts] of Object.entries(concerned)) {
    const channel = table === 'requests' ? table : 'changes';
    const statements = `
      create function announce_${table}() returns trigger language plpgsql as $$
        begin perform pg_notify('${channel}', host) from (${hosts}) as concerned (host); return null; end $$;
      create trigger announce after insert or update on ${table} for each row execute function announce_${table}()`;
    for (const statement of statements.split(/(?<=\$\$);/)) await sql.raw(statement).execute(db);
  }
}
