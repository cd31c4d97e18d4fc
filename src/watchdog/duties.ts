import type { Context } from '../agents/context.ts';
import { pruneJournal } from '../store/journal.ts';
import { folderDuty } from './folders.ts';
import type { World } from './world.ts';

/** Periodic work that belongs to no one agent or team. */
export interface PeriodicDuty {
  name: string;
  everyMs: number;
  /** Run it after every change to the store as well. */
  onChange?: boolean;
  /** True while it has work that the watchdog must stay for. */
  run(world: World): Promise<boolean>;
}

export function periodicDuties(ctx: Context): PeriodicDuty[] {
  return [
    {
      name: 'prune',
      everyMs: 3_600_000,
      run: () => pruneJournal(ctx.db, Date.now() - ctx.config.timings.journal).then(() => false),
    },
    folderDuty(ctx),
  ];
}
