import type { Context } from '../../agents/context.ts';
import { pruneJournal } from '../../store/journal.ts';
import { pruneSubagents } from '../../subagents/sweep.ts';
import { noteCheckoutChanges } from '../../swarm/team/checkout-watch.ts';
import { workspaceOf } from '../../swarm/workspace/index.ts';
import type { Watch } from '../agent/situation.ts';
import type { PeriodicDuty } from '../world.ts';
import { awakeDuty } from './awake.ts';
import { folderDuty } from './folders.ts';
import { hostDuties } from './hosts/duties.ts';
import { Heartbeat } from './notify/heartbeat.ts';
import { Notifier } from './notify/notifier.ts';
import { subagentDuty } from './subagents.ts';

export function periodicDuties(ctx: Context, watch: Watch): PeriodicDuty[] {
  const [notifier, heartbeat] = [new Notifier(ctx), new Heartbeat(ctx)];
  return [
    {
      name: 'prune',
      everyMs: 3_600_000,
      async run() {
        const before = Date.now() - ctx.config.timings.journal;
        await pruneJournal(ctx.db, before);
        await pruneSubagents(ctx.db, before);
        return false;
      },
    },
    {
      name: 'checkouts',
      everyMs: Math.min(ctx.config.timings.tick, 60_000),
      async run({ teams }) {
        for (const team of teams.filter(({ host }) => host === ctx.home.host)) await noteCheckoutChanges(ctx, team);
        return false;
      },
    },
    branchDuty(ctx),
    folderDuty(ctx),
    { name: 'notify', everyMs: 2000, onChange: true, run: () => notifier.pass() },
    { name: 'heartbeat', everyMs: 2000, run: () => heartbeat.beat().then(() => false) },
    awakeDuty(ctx),
    ...hostDuties(ctx),
    subagentDuty(ctx, watch),
  ];
}

/** Copies commits out of the clones while workers are still at their tasks, so that a lost clone loses little. */
function branchDuty(ctx: Context): PeriodicDuty {
  let since = 0;
  return {
    name: 'branches',
    everyMs: Math.min(ctx.config.timings.tick, 60_000),
    async run({ teams, attempts }) {
      // A file's time can be a little behind the clock.
      const began = Date.now() - 1000;
      const atWork = new Set([...attempts.values()].map(({ team }) => team));
      for (const team of teams.filter(({ name, host }) => host === ctx.home.host && atWork.has(name)))
        await workspaceOf(team).publish(ctx, team, since);
      since = began;
      return false;
    },
  };
}
