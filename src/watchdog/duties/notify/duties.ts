import type { Context } from '../../../agents/context.ts';
import type { PeriodicDuty } from '../index.ts';
import { Heartbeat } from './heartbeat.ts';
import { Notifier } from './notifier.ts';

export function notifyDuties(ctx: Context): PeriodicDuty[] {
  const [notifier, heartbeat] = [new Notifier(ctx), new Heartbeat(ctx)];
  return [
    { name: 'notify', everyMs: 2000, onChange: true, run: () => notifier.pass() },
    { name: 'heartbeat', everyMs: 2000, run: () => heartbeat.beat().then(() => false) },
  ];
}
