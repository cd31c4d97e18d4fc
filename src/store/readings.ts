import { sql } from 'kysely';
import type { Agent, Db, UsageReading } from './schema.ts';

/** The agent's conversations, open and closed. */
export function listReadings(db: Db, agent: string): Promise<UsageReading[]> {
  return db.selectFrom('readings').selectAll().where('agent', '=', agent).execute();
}

/** Notes that this launch of the agent has the conversation open, so that it is read even after the agent leaves it. */
export async function openReading(db: Db, agent: Agent, conversation = agent.conversation): Promise<void> {
  if (conversation === null) return;
  const { name, provider, generation } = agent;
  // An adopted program was launched before it became an agent.
  const since = Math.max(agent.launchedAt, agent.createdAt);
  await db
    .insertInto('readings')
    .values({ agent: name, provider, conversation, generation, since, marks: {} })
    .onConflict((conflict) =>
      conflict
        .columns(['agent', 'provider', 'conversation'])
        .doUpdateSet({ generation, since: sql`coalesce(readings.since, excluded.since)` })
        .where('readings.generation', '<', generation),
    )
    .execute();
}

export async function updateReading(db: Db, reading: UsageReading, changes: Partial<UsageReading>): Promise<void> {
  await db
    .updateTable('readings')
    .set(changes)
    .where('agent', '=', reading.agent)
    .where('provider', '=', reading.provider)
    .where('conversation', '=', reading.conversation)
    .where('generation', '=', reading.generation)
    .execute();
}
