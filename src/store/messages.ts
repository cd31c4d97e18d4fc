import { type SqlBool, sql } from 'kysely';
import { owedAttempt } from './reviews.ts';
import type { Agent, Db, Message } from './schema.ts';
import { atomically } from './transaction.ts';

/** The sender of everything that drover says by itself. */
export const WATCHDOG = 'watchdog';
/** The sender of what a person says. */
export const PERSON = 'user';

const RECALLED_MESSAGES = 5;

export interface NewMessage {
  sender: string;
  type: string;
  text: string;
  attempt?: number | null;
  /** Put it in the inbox without waking the agent. */
  filed?: boolean;
}

export function addMessage(db: Db, to: Pick<Agent, 'name' | 'team'>, message: NewMessage): Promise<Message> {
  const { sender, type, text } = message;
  return db
    .insertInto('messages')
    .values({
      id: `m${crypto.randomUUID().slice(-10)}`,
      recipient: to.name,
      team: to.team,
      sender,
      type,
      text,
      status: message.filed ? 'filed' : 'queued',
      attempt: message.attempt ?? null,
      pastes: 0,
      createdAt: Date.now(),
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}

/** Messages whose delivery is not settled, oldest first. */
export function pendingMessages(db: Db, recipient?: string): Promise<Message[]> {
  const query = db.selectFrom('messages').selectAll().where('status', 'in', ['queued', 'unconfirmed']).orderBy('seq');
  return (recipient === undefined ? query : query.where('recipient', '=', recipient)).execute();
}

/** The same for all the agents of one host. */
export function pendingOnHost(db: Db, host: string): Promise<Message[]> {
  return pendingAmong(db, 'host', host);
}

/** The same for a team's members. */
export function pendingInTeam(db: Db, team: string): Promise<Message[]> {
  return pendingAmong(db, 'team', team);
}

function pendingAmong(db: Db, column: 'host' | 'team', name: string): Promise<Message[]> {
  const query = db.selectFrom('messages').selectAll().where('status', 'in', ['queued', 'unconfirmed']).orderBy('seq');
  return query.where('recipient', 'in', db.selectFrom('agents').select('name').where(column, '=', name)).execute();
}

/** How many such messages each agent has. */
export async function countPending(db: Db): Promise<Map<string, number>> {
  const rows = await db
    .selectFrom('messages')
    .select(({ fn }) => ['recipient', fn.countAll<number>().as('count')])
    .where('status', 'in', ['queued', 'unconfirmed'])
    .groupBy('recipient')
    .execute();
  return new Map(rows.map(({ recipient, count }) => [recipient, Number(count)]));
}

/** What an agent's new conversation is told: its first prompt, and the last messages from anyone but the watchdog. */
export async function recalledMessages(db: Db, { name, createdAt }: Agent): Promise<Message[]> {
  const sent = db
    .selectFrom('messages')
    .selectAll()
    .where('recipient', '=', name)
    .where('createdAt', '>=', createdAt)
    .orderBy('seq', 'desc');
  const first = await sent.where('type', '=', 'prompt').limit(1).execute();
  const later = await sent
    .where('type', 'not in', ['prompt', 'role'])
    .where('sender', '!=', WATCHDOG)
    .where('status', 'in', ['delivered', 'doubtful'])
    .limit(RECALLED_MESSAGES)
    .execute();
  return [...first, ...later.reverse()];
}

/** What a person last sent the agent. */
export function lastRequest(db: Db, name: string): Promise<Pick<Message, 'seq' | 'createdAt'> | undefined> {
  const sent = db.selectFrom('messages').where((where) => where.and({ recipient: name, sender: PERSON }));
  // These two are sent again in a person's name at each new conversation.
  const asked = sent.where('type', 'not in', ['role', 'prompt']);
  return asked.select(['seq', 'createdAt']).orderBy('seq', 'desc').limit(1).executeTakeFirst();
}

/** Of a row in `messages`: an agent wrote it, no person has been shown it, and no team's folder has a copy. */
export const AWAITS_READER = sql<SqlBool>`(team is null and "seenAt" is null and sender not in (${PERSON}, ${WATCHDOG}))`;

/** Notes that a person has been shown these, which follow one another in one inbox. */
export async function markMailSeen(db: Db, shown: readonly Message[]): Promise<void> {
  const [first, last] = [shown[0], shown.at(-1)];
  if (!first || !last) return;
  await db
    .updateTable('messages')
    .set({ seenAt: Date.now() })
    .where((row) => row.and([row('recipient', '=', first.recipient), row.between('seq', first.seq, last.seq)]))
    .where(AWAITS_READER)
    .execute();
}

export function getMessage(db: Db, id: string): Promise<Message> {
  return db.selectFrom('messages').selectAll().where('id', '=', id).executeTakeFirstOrThrow();
}

/** Changes those of the messages that still have one of the statuses in `from`, and returns them. */
export async function updateMessages(
  db: Db,
  messages: readonly Pick<Message, 'id'>[],
  from: readonly Message['status'][],
  changes: Partial<Omit<Message, 'seq'>>,
): Promise<Message[]> {
  if (messages.length === 0) return [];
  const ids = messages.map(({ id }) => id);
  return db
    .updateTable('messages')
    .set(changes)
    .where('id', 'in', ids)
    .where('status', 'in', from)
    .returningAll()
    .execute();
}

/** Withdraws the recipient's messages that have not been typed and that `which` picks. */
export async function withdrawMessages(db: Db, recipient: string, which: (message: Message) => boolean): Promise<void> {
  const stale = (await pendingMessages(db, recipient)).filter(which);
  await updateMessages(db, stale, ['queued'], { status: 'withdrawn' });
}

/** Queues typed messages again, and returns those. One whose task has left the worker meanwhile is withdrawn instead. */
export async function requeueMessages(
  db: Db,
  messages: readonly Message[],
  changes: Partial<Pick<Message, 'pastes'>> = {},
): Promise<Message[]> {
  return atomically(db, async (tx) => {
    const owed = messages[0] && (await owedAttempt(tx, messages[0].recipient));
    const current = ({ attempt }: Message): boolean => attempt === null || attempt === owed?.id;
    const outdated = messages.filter((message) => !current(message));
    await updateMessages(tx, outdated, ['unconfirmed'], { status: 'withdrawn', typing: null });
    return updateMessages(tx, messages, ['unconfirmed'], { ...changes, status: 'queued', typing: null });
  });
}
