import { checkFence } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { getAgent } from '../store/agents.ts';
import { updateMessages } from '../store/messages.ts';
import type { Message } from '../store/schema.ts';
import { atomically } from '../store/transaction.ts';
import { isoTime } from '../system/clock.ts';

export interface MessageView {
  id: string;
  ts: string;
  from: string;
  to: string;
  type: string;
  text: string;
  status: Exclude<Message['status'], 'doubtful'>;
  deliveredAt: string | null;
}

/** An agent's messages, oldest first. What it reads in its own inbox counts as delivered, and is not typed as well. */
export function readInbox(ctx: Context, name: string, filter: { last?: number; id?: string } = {}): Promise<Message[]> {
  return atomically(ctx.db, async (tx) => {
    const agent = await getAgent(tx, name);
    let query = tx
      .selectFrom('messages')
      .selectAll()
      .where('recipient', '=', name)
      .where('createdAt', '>=', agent.createdAt);
    if (filter.id !== undefined) query = query.where('id', '=', filter.id);
    if (filter.last !== undefined) query = query.limit(filter.last);
    const messages = (await query.where('status', '!=', 'withdrawn').orderBy('seq', 'desc').execute()).reverse();
    if (ctx.caller?.name !== name) return messages;

    await checkFence(tx, ctx.caller);
    const delivered = { status: 'delivered', deliveredAt: Date.now() } as const;
    const unread = messages.filter(({ status }) => status === 'queued' || status === 'doubtful');
    await updateMessages(tx, unread, ['queued', 'doubtful'], delivered);
    return messages.map((message) => (unread.includes(message) ? { ...message, ...delivered } : message));
  });
}

export function viewMessage(message: Message): MessageView {
  return {
    id: message.id,
    ts: isoTime(message.createdAt),
    from: message.sender,
    to: message.recipient,
    type: message.type,
    text: message.text,
    status: message.status === 'doubtful' ? 'unconfirmed' : message.status,
    deliveredAt: isoTime(message.deliveredAt),
  };
}
