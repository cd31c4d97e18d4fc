import type { Context } from '../../../agents/context.ts';
import { isShared } from '../../../store/sharing.ts';
import { Outage } from '../../../system/errors.ts';
import type { PeriodicDuty, World } from '../../world.ts';
import type { SharedHost } from './shared-host.ts';

/** Several renewals can fail before a lease runs out. */
const BEATS_PER_LEASE = 6;

/** None for a store of one machine. On a shared one they keep the watchdog running, for the other hosts to reach. */
export function hostDuties(ctx: Context): PeriodicDuty[] {
  if (!isShared(ctx.db)) return [];
  const host = import('./shared-host.ts').then(({ SharedHost }) => new SharedHost(ctx));
  const duty = (name: string, step: (host: SharedHost, world: World) => Promise<void>): PeriodicDuty => ({
    name,
    get everyMs(): number {
      return ctx.config.host.lease / BEATS_PER_LEASE;
    },
    async run(world) {
      // The loop reports an outage. A failure here would be backed off from, and the lease would run out meanwhile.
      await step(await host, world).catch((error: unknown) => {
        if (!(error instanceof Outage)) throw error;
      });
      return true;
    },
  });
  return [
    duty('lease', (host) => host.renew()),
    duty('requests', (host) => host.listen()),
    duty('other hosts', (host, world) => host.lookAfterOthers(world)),
  ];
}
