import type { Context } from '../../../agents/context.ts';
import { recordAbsence } from '../../../agents/hosts/absence.ts';
import { readOffer } from '../../../agents/hosts/offer.ts';
import { listLeases, renewLease } from '../../../store/hosts.ts';
import { record } from '../../../store/journal.ts';
import { holderOf } from '../../../store/open-shared.ts';
import { Listener } from '../../../store/postgres-server.ts';
import type { Offer } from '../../../store/schema.ts';
import { databaseUrl } from '../../../store/sharing.ts';
import { reassignTasks } from '../../../swarm/team/hosts/abandon.ts';
import { passTeamOn } from '../../../swarm/team/hosts/team-lease.ts';
import type { Config } from '../../../system/config.ts';
import { touchWakeFile } from '../../../system/daemon.ts';
import { formatDuration } from '../../../system/duration.ts';
import { DroverError } from '../../../system/errors.ts';
import { availableMemoryMb } from '../../../system/memory.ts';
import { modeOf } from '../../agent/situation.ts';
import type { World } from '../../world.ts';
import { RequestServer } from './serve.ts';
import { type Contact, judgeSilence } from './silence.ts';

/** Reading the offer runs git, so it is done this often, or when the config changes. */
const OFFER_MS = 60_000;

/** A watchdog's part in a shared store: it keeps this host's lease, serves the others and notices their loss. */
export class SharedHost {
  readonly #server: RequestServer;
  readonly #listener: Listener;
  #offer: { offer: Offer; config: Config; at: number } | null = null;
  #contact: Contact | null = null;

  constructor(private readonly ctx: Context) {
    this.#server = new RequestServer(ctx);
    this.#listener = new Listener(databaseUrl(ctx.home) ?? '', (channel, host) => this.#hear(channel, host));
  }

  /** Nothing here waits for the store's write lock. */
  async renew(): Promise<void> {
    const { db, home, config } = this.ctx;
    const lease = { host: home.host, holder: holderOf(home), offer: await this.#currentOffer() };
    if (!(await renewLease(db, lease, config.host.lease)))
      throw new DroverError('refused', `another machine is using the name "${home.host}".`);
  }

  /** Also does what a missed notification would have started. */
  async listen(): Promise<void> {
    await this.#server.takeWaiting();
    await this.#server.dropOrphans();
    await this.#listener.keepUp();
  }

  async lookAfterOthers(world: World): Promise<void> {
    const ctx = this.ctx;
    const own = ctx.home.host;
    const leases = await listLeases(ctx.db);
    const before = this.#contact;
    const { contact, silent, overdue } = judgeSilence(leases, own, before, ctx.config.host);
    this.#contact = contact;
    if (before && contact && contact.since > before.since) {
      const text = `it had lost touch with the store for ${formatDuration(contact.since - before.last)}`;
      await record(ctx.db, { host: own }, { event: 'host-back', text });
    }
    for (const host of silent) await recordAbsence(ctx, host);
    for (const team of world.teams.filter(({ settings }) => settings.spread)) {
      const mode = modeOf(world, team);
      if (world.host.mode === 'on') await passTeamOn(ctx, team, silent);
      if (team.host !== own || mode !== 'recover') continue;
      for (const host of overdue) await reassignTasks(ctx, team, host);
    }
  }

  #hear(channel: string, host: string): void {
    if (host !== this.ctx.home.host) return;
    const react = async (): Promise<void> =>
      channel === 'requests' ? this.#server.takeWaiting() : touchWakeFile(this.ctx.home);
    // It is only a hint: the next pass finds the same work.
    react().catch(() => {});
  }

  async #currentOffer(): Promise<Offer> {
    const { config } = this.ctx;
    if (this.#offer?.config !== config || performance.now() - this.#offer.at > OFFER_MS)
      this.#offer = { offer: await readOffer(this.ctx), config, at: performance.now() };
    return { ...this.#offer.offer, freeMemoryMb: availableMemoryMb() };
  }
}
