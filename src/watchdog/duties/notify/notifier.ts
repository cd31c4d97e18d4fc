import type { Context } from '../../../agents/context.ts';
import { record } from '../../../store/journal.ts';
import { type Owed, owedNotifications, queueNotifications, updateNotification } from '../../../store/notifications.ts';
import { redact } from '../../../store/redaction.ts';
import { atomically } from '../../../store/transaction.ts';
import { messageOf } from '../../../system/errors.ts';
import { type Channel, channelsOf, noticeOf } from './channels.ts';

const LOCAL_TRIES = 2;

/**
 * Sends the journal's alerts. Each is stored as owed to every channel before it is tried, and stays so until the
 * channel has taken it, so a crash can repeat a notification and cannot lose one.
 */
export class Notifier {
  /** The send that each channel has under way. */
  readonly #sending = new Map<string, Promise<void>>();

  constructor(private readonly ctx: Context) {}

  /** Starts the sends that are due, and does not wait for them. True while anything is owed. */
  async pass(now = Date.now()): Promise<boolean> {
    const { db, home, config } = this.ctx;
    const channels = channelsOf(this.ctx);
    const names = channels.map(({ name }) => name);
    // A send that ends while the store is being read must not be started again from that reading.
    const busy = new Set(this.#sending.keys());
    await queueNotifications(db, home.host, names, now - config.notify.giveUp);
    const owed = await owedNotifications(db, home.host);
    for (const orphan of owed.filter(({ channel }) => !names.includes(channel)))
      await updateNotification(db, orphan, { status: 'dropped' });

    for (const channel of channels) {
      const queue = owed.filter((each) => each.channel === channel.name);
      if (busy.has(channel.name) || this.#sending.has(channel.name) || !queue[0] || queue[0].dueAt > now) continue;
      const sending = this.#sendInOrder(channel, queue, now)
        .catch((error: unknown) => console.error(`notifying by ${channel.name}: ${messageOf(error)}`))
        .finally(() => this.#sending.delete(channel.name));
      this.#sending.set(channel.name, sending);
    }
    return owed.length > 0;
  }

  /** Resolves once no send is under way. */
  async settled(): Promise<void> {
    await Promise.all(this.#sending.values());
  }

  /** A failure holds back the rest of that channel's queue, and no other channel's. */
  async #sendInOrder(channel: Channel, queue: readonly Owed[], now: number): Promise<void> {
    for (const owed of queue) {
      let unheard: string | null;
      try {
        // The entry may be an earlier drover's, or older than an `.env` file.
        const text = await redact(this.ctx.db, owed, owed.text);
        unheard = await channel.send(noticeOf({ ...owed, text }));
      } catch (error) {
        return this.#failed(channel, owed, messageOf(error), now);
      }
      const status = unheard === null ? 'sent' : 'dropped';
      await updateNotification(this.ctx.db, owed, { status, attempts: owed.attempts + 1 });
    }
  }

  #failed(channel: Channel, owed: Owed, cause: string, now: number): Promise<void> {
    const { retryDelays, giveUp } = this.ctx.config.notify;
    const attempts = owed.attempts + 1;
    const delay = retryDelays[Math.min(attempts, retryDelays.length) - 1];
    const spent = delay === undefined || now - owed.at >= giveUp || (channel.local && attempts >= LOCAL_TRIES);
    const dueAt = Math.max(now, Date.now()) + (delay ?? 0);
    return atomically(this.ctx.db, async (tx) => {
      await updateNotification(tx, owed, { status: spent ? 'dropped' : 'owed', attempts, dueAt });
      if (!spent && attempts > 1) return;
      const text = `"${owed.event}" was not sent by ${channel.name}: ${cause}; ${spent ? 'giving up' : 'trying again'}`;
      await record(tx, { host: owed.host, agent: owed.agent, team: owed.team }, { event: 'notify-failed', text });
    });
  }
}
