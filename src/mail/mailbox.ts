import { asCaller, checkFence, fullName } from '../agents/caller.ts';
import type { Context } from '../agents/context.ts';
import { wakeWatchdog } from '../agents/wake.ts';
import { getAgent } from '../store/agents.ts';
import { addMessage, getMessage, PERSON, updateMessages, WATCHDOG } from '../store/messages.ts';
import { isReviewer } from '../store/reviews.ts';
import type { Message } from '../store/schema.ts';
import { atOneInstant, atomically } from '../store/transaction.ts';
import { isoTime, waitFor } from '../system/clock.ts';
import { DroverError } from '../system/errors.ts';
import { checkName } from '../system/names.ts';
import { plainText } from '../system/text.ts';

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

const MAX_MESSAGE_BYTES = 5 * 1024 * 1024;

/** An agent's messages, oldest first. What it reads in its own inbox counts as delivered, and is not typed as well. */
export function readInbox(ctx: Context, name: string, filter: { last?: number; id?: string } = {}): Promise<Message[]> {
  return (ctx.caller?.name === name ? atomically : atOneInstant)(ctx.db, async (tx) => {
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

/** Stores a message for each recipient, or for none, and leaves delivery to the watchdog. */
export async function sendMessages(
  ctx: Context,
  recipients: readonly string[],
  text: string,
  type = 'message',
): Promise<Message[]> {
  checkName(type, 'message type');
  if (plainText(text).trim() === '') throw new DroverError('usage', 'the message is empty.');
  if (Buffer.byteLength(text) > MAX_MESSAGE_BYTES) {
    throw new DroverError('usage', 'the message is larger than 5 MB.', "Put it in a file, and send the file's path.");
  }
  const messages = await asCaller(ctx, async (tx, sender) => {
    const stored: Message[] = [];
    for (const name of recipients) {
      const recipient = await getAgent(tx, fullName(sender, name));
      if (sender && isReviewer(recipient))
        throw new DroverError('refused', `${recipient.name} is a reviewer, and takes no mail from an agent.`);
      stored.push(await addMessage(tx, recipient, { sender: senderName(sender?.name), type, text: plainText(text) }));
    }
    return stored;
  });
  await wakeWatchdog(ctx);
  return messages;
}

/** Returns the message once its delivery is settled, or as it stands when time runs out. */
export async function waitForDelivery(ctx: Context, id: string, timeoutMs: number): Promise<Message> {
  const settled = async (): Promise<Message | false> => {
    const message = await getMessage(ctx.db, id);
    return message.status !== 'queued' && message.status !== 'unconfirmed' && message;
  };
  return (await waitFor(settled, timeoutMs, 20)) ?? getMessage(ctx.db, id);
}

/** An agent that happens to be named like a person or the watchdog must not speak as one. */
function senderName(agent: string | undefined): string {
  if (agent === undefined) return PERSON;
  return agent === PERSON || agent === WATCHDOG ? `agent:${agent}` : agent;
}
