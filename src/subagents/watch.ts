import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../agents/context.ts';
import { getAgent } from '../store/agents.ts';
import type { Subagent } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import type { SubagentEvent } from './assess.ts';
import { checkMinutes } from './input.ts';
import { reopenFolder } from './open.ts';
import type { Registry } from './rows.ts';
import { scanRegistry, sweepSubagents } from './sweep.ts';

export interface WatchOptions {
  /** In seconds. */
  interval: number;
  staleMin?: number;
  probeMin?: number;
  /** False leaves silence unreported. */
  stale: boolean;
  once?: boolean;
}

/** A wait that overruns by this much means that the machine slept. */
const CLOCK_GAP_MS = 30_000;
const MAX_INTERVAL_MS = 86_400_000;

/** Scans the registry until the process is ended. `print` must throw if the line could not be written. */
export async function watchRegistry(
  ctx: Context,
  registry: Registry,
  options: WatchOptions,
  print: (row: Subagent, event: SubagentEvent) => void,
): Promise<void> {
  const { staleMin, probeMin } = options;
  const intervalMs = options.interval * 1000;
  if (!options.once && (intervalMs < 10 || intervalMs > MAX_INTERVAL_MS)) {
    throw new DroverError('usage', `--interval must be between 0.01 and ${MAX_INTERVAL_MS / 1000} seconds.`);
  }
  const { subagents } = ctx.config;
  const stale = staleMin === undefined ? subagents.stale : checkMinutes(staleMin, '--stale-min');
  const probe = probeMin === undefined ? subagents.probe : checkMinutes(probeMin, '--probe-min');
  const limits = { stale: options.stale ? stale : null, probe, graceFrom: 0 };
  const watched = new Map([[registry.key, registry]]);
  const scanFolder = async (): Promise<void> => {
    // A folder that is deleted and made again, as after `git clean`, is a new registry. Both need watching.
    const current = await reopenFolder(ctx, registry);
    watched.set(current.key, current);
    for (const each of watched.values()) await scanRegistry(ctx, each, limits, print);
  };
  for (;;) {
    if (registry.parent) await sweepSubagents(ctx, await getAgent(ctx.db, registry.parent.name), limits, print);
    else await scanFolder();
    if (options.once) return;
    const before = Date.now();
    await sleep(intervalMs);
    if (Date.now() - before > intervalMs + CLOCK_GAP_MS) limits.graceFrom = Date.now();
  }
}
