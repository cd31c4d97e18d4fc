import type { Context } from '../../../agents/context.ts';
import { findAgent } from '../../../store/agents.ts';
import { readJournal, record } from '../../../store/journal.ts';
import { type Owed, owedNotifications, queueNotifications, updateNotification } from '../../../store/notifications.ts';
import { redactorFor } from '../../../store/redaction.ts';
import { listTasks } from '../../../store/tasks.ts';
import { atomically } from '../../../store/transaction.ts';
import { memberName } from '../../../swarm/workspace/layout.ts';
import { messageOf } from '../../../system/errors.ts';
import { type Channel, channelsOf } from './channels.ts';
import { noticeOf, taskOf } from './notice.ts';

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
    const due: Owed[] = [];
    for (const each of owed) {
      const fate = names.includes(each.channel) ? await fateOf(this.ctx, each, now) : 'drop';
      if (fate === 'drop') await updateNotification(db, each, { status: 'dropped' });
      if (fate === 'send') due.push(each);
    }

    for (const channel of channels) {
      const queue = due.filter((each) => each.channel === channel.name);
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
        const { text, detail } = owed;
        const said = (await redactorFor(this.ctx.db, owed)).data({ text, detail });
        unheard = await channel.send(noticeOf({ ...owed, ...said }, this.ctx.config.notify.dashboard));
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

/** A team's leader has one tick to deal with a blocked task before a person is woken. All else is sent at once. */
async function fateOf({ db, config }: Context, owed: Owed, now: number): Promise<'send' | 'wait' | 'drop'> {
  const { event, team, seq, at } = owed;
  if (event !== 'task-blocked' || team === null) return 'send';
  const task = (await listTasks(db, team)).find(({ id }) => id === taskOf(owed));
  if (!task) return 'send';
  const later = await readJournal(db, { team, afterSeq: seq });
  const blockedAnew = later.some((each) => each.event === event && each.alert && taskOf(each) === task.id);
  if (task.status !== 'blocked' || blockedAnew) return 'drop';
  const leader = await findAgent(db, memberName(team, 0));
  if (leader?.team !== team || leader.wanted !== 'running' || leader.state === 'lost') return 'send';
  return Math.abs(now - at) < (leader.spec.tick ?? config.timings.tick) ? 'wait' : 'send';
}
