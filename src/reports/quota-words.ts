import { clockTime, span } from './activity.ts';
import type { QuotaView } from './spending.ts';

// A subscription's windows, in words. The dashboard imports this file, so it uses nothing of Node's.

const DAY_MS = 86_400_000;
/** The owner's own sessions use a window too, so an older reading is given with its age. */
const FRESH_MS = 15 * 60_000;

export interface Subscription {
  /** The program, with its host or login only where that tells it from another. */
  name: string;
  windows: QuotaView[];
}

export function bySubscription(quotas: readonly QuotaView[]): Subscription[] {
  const groups = new Map<string, QuotaView[]>();
  for (const quota of quotas) {
    const { host, provider, login } = quota;
    const same = quotas.filter((each) => each.provider === provider);
    const where = same.some((each) => each.host !== host) ? ` on ${host}` : '';
    const whose = login && same.some((each) => each.host === host && each.login !== login) ? ` (${login})` : '';
    groups.set(provider + where + whose, [...(groups.get(provider + where + whose) ?? []), quota]);
  }
  return [...groups].map(([name, windows]) => ({ name, windows }));
}

/** A line for each, as in `claude quota used: five-hour 62% (resets 14:00), weekly 18% (resets Jan 03)`. */
export function describeQuotas(quotas: readonly QuotaView[], now: number): string[] {
  return bySubscription(quotas).map(({ name, windows }) => {
    const each = windows.map((quota) => {
      const reset = describeReset(quota, now);
      return `${quota.window} ${describeUsed(quota)}${reset && ` (${reset})`}`;
    });
    return `${name} quota used: ${[...each, describeAge(windows, now)].filter(Boolean).join(', ')}`;
  });
}

export function describeUsed({ usedPercent }: QuotaView): string {
  return usedPercent === null ? 'unknown' : usedPercent > 0 && usedPercent < 1 ? '<1%' : `${Math.floor(usedPercent)}%`;
}

/** The time of day if that comes within a day, and otherwise the date. Empty if it is not known. */
export function describeReset({ usedPercent, resetsAt }: QuotaView, now: number): string {
  if (resetsAt === null) return usedPercent === null ? 'it has reset' : '';
  const time = clockTime(resetsAt, now);
  return `resets ${Date.parse(resetsAt) - now < DAY_MS ? time.slice(-5) : time.slice(0, -6) || time}`;
}

/** Of the oldest figure. Empty while all are fresh. */
export function describeAge(windows: readonly QuotaView[], now: number): string {
  const age = Math.max(...windows.map(({ usedPercent, at }) => (usedPercent === null ? 0 : now - Date.parse(at))));
  return age > FRESH_MS ? `as of ${span(age)} ago` : '';
}
