import { type ColumnDefinitionBuilder, type CreateTableBuilder, type Kysely, sql } from 'kysely';

type Column = 'text' | 'integer' | 'bigint' | 'boolean';
/** A type that ends in `?` allows null. `serial` is a primary key that counts up and is never reused. */
type Columns = Record<string, Column | `${Column}?` | 'serial'>;

export async function up(db: Kysely<unknown>): Promise<void> {
  const table = (name: string, columns: Columns): CreateTableBuilder<string, string> =>
    Object.entries(columns).reduce(addColumn, db.schema.createTable(name) as CreateTableBuilder<string, string>);

  await table('hosts', { name: 'text', watchdog: 'text?', heartbeatAt: 'bigint?', mode: 'text', held: 'boolean' })
    .addPrimaryKeyConstraint('hosts_key', ['name'])
    .execute();

  await table('agents', {
    name: 'text',
    host: 'text',
    provider: 'text',
    spec: 'text',
    team: 'text?',
    slot: 'integer?',
    generation: 'integer',
    wanted: 'text',
    pending: 'text?',
    operator: 'text?',
    socket: 'text',
    placement: 'text?',
    conversation: 'text?',
    version: 'text?',
    proven: 'boolean',
    state: 'text',
    reason: 'text?',
    since: 'bigint',
    resetsAt: 'bigint?',
    background: 'boolean',
    history: 'text',
    launchedAt: 'bigint',
    createdAt: 'bigint',
  })
    .addPrimaryKeyConstraint('agents_key', ['name'])
    .execute();

  await table('messages', {
    seq: 'serial',
    id: 'text',
    recipient: 'text',
    sender: 'text',
    team: 'text?',
    type: 'text',
    text: 'text',
    status: 'text',
    attempt: 'integer?',
    typing: 'text?',
    pastes: 'integer',
    createdAt: 'bigint',
    deliveredAt: 'bigint?',
  })
    .addUniqueConstraint('messages_id', ['id'])
    .execute();
  await db.schema.createIndex('messages_status').on('messages').column('status').execute();
  await db.schema.createIndex('messages_recipient').on('messages').column('recipient').execute();

  await table('teams', {
    name: 'text',
    host: 'text',
    status: 'text',
    operator: 'text?',
    repo: 'text',
    baseBranch: 'text?',
    baseCommit: 'text',
    accepted: 'text',
    source: 'text',
    preamble: 'text',
    settings: 'text',
    baseline: 'text?',
    sealed: 'boolean',
    held: 'boolean',
    verdict: 'text?',
    createdAt: 'bigint',
  })
    .addPrimaryKeyConstraint('teams_key', ['name'])
    .execute();

  await table('tasks', {
    team: 'text',
    id: 'text',
    position: 'integer',
    title: 'text',
    description: 'text',
    after: 'text',
    status: 'text',
    assignee: 'text?',
    commit: 'text?',
    commits: 'text',
    summary: 'text?',
    reason: 'text?',
    note: 'text?',
    saved: 'text?',
    attempts: 'integer',
    mirror: 'text?',
  })
    .addPrimaryKeyConstraint('tasks_key', ['team', 'id'])
    .execute();

  await table('attempts', {
    id: 'serial',
    team: 'text',
    task: 'text',
    agent: 'text',
    phase: 'text',
    outcome: 'text?',
    startCommit: 'text?',
    rejections: 'integer',
    excusedMs: 'bigint',
    startedAt: 'bigint',
    endedAt: 'bigint?',
  }).execute();
  for (const [name, columns] of Object.entries({ attempts_task: ['team', 'task'], attempts_agent: ['agent'] })) {
    await db.schema
      .createIndex(name)
      .on('attempts')
      .unique()
      .columns(columns)
      .where(sql<boolean>`phase <> 'ended'`)
      .execute();
  }

  await table('subagents', {
    registry: 'text',
    name: 'text',
    gen: 'integer',
    parent: 'text?',
    parentGeneration: 'integer?',
    status: 'text',
    observed: 'boolean',
    agentId: 'text?',
    sessionId: 'text?',
    class: 'text',
    task: 'text',
    prompt: 'text?',
    transcript: 'text?',
    spawnedAt: 'bigint',
    deadlineAt: 'bigint',
    extensions: 'integer',
    told: 'text',
    trail: 'text',
    ending: 'text?',
    endedAt: 'bigint?',
  })
    .addPrimaryKeyConstraint('subagents_key', ['registry', 'name', 'gen'])
    .execute();

  await table('handbacks', {
    sessionId: 'text',
    agentId: 'text',
    label: 'text',
    remains: 'text',
    stage: 'text',
    at: 'bigint',
  })
    .addPrimaryKeyConstraint('handbacks_key', ['sessionId', 'agentId'])
    .execute();

  await table('journal', {
    seq: 'serial',
    at: 'bigint',
    host: 'text',
    agent: 'text?',
    team: 'text?',
    event: 'text',
    text: 'text',
    alert: 'boolean',
    detail: 'text?',
  }).execute();
  for (const columns of [['at'], ['agent', 'at'], ['team', 'at']]) {
    await db.schema.createIndex(`journal_${columns[0]}`).on('journal').columns(columns).execute();
  }
  await db.schema.createIndex('journal_alert').on('journal').columns(['alert', 'at']).execute();

  await table('notifications', {
    entry: 'integer',
    channel: 'text',
    status: 'text',
    attempts: 'integer',
    dueAt: 'bigint',
  })
    .addPrimaryKeyConstraint('notifications_key', ['entry', 'channel'])
    .addForeignKeyConstraint('notifications_entry', ['entry'], 'journal', ['seq'], (key) => key.onDelete('cascade'))
    .execute();
  await db.schema.createIndex('notifications_status').on('notifications').column('status').execute();
}

function addColumn(
  builder: CreateTableBuilder<string, string>,
  [name, type]: [string, Columns[string]],
): CreateTableBuilder<string, string> {
  if (type === 'serial') return builder.addColumn(name, 'integer', (column) => column.primaryKey().autoIncrement());
  const constrain = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder =>
    type.endsWith('?') ? column : column.notNull();
  return builder.addColumn(name, type.replace('?', '') as Column, constrain);
}
