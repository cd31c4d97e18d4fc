import type { Agent, Db, Quota } from './schema.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** Two readings of one window can differ by this much on when it resets. */
const SAME_RESET_MS = MINUTE_MS;
/** Replies that overlap can end in another order than they began. Readings further apart say nothing of one request. */
const OVERLAP_MS = 10 * MINUTE_MS;

/** One program's login on one host. All its agents draw on the same windows. */
export type Account = Pick<Quota, 'host' | 'provider' | 'login'>;
export type Reading = Pick<Quota, 'window' | 'usedPercent' | 'resetsAt' | 'at'>;

/** A window as it stands. The owner's own sessions use it too, so `usedPercent` is a floor, as of `at`. */
export interface CurrentWindow extends Account, Omit<Reading, 'usedPercent'> {
  /** Null when it has reset since the last reading. Then it is unknown, and `resetsAt` is null too. */
  usedPercent: number | null;
}

/** Every window that has been read, for showing. */
export async function currentWindows(db: Db, now: number): Promise<CurrentWindow[]> {
  return (await listQuotas(db)).map(({ step: _, ...quota }) =>
    now < endOf(quota) ? quota : { ...quota, usedPercent: null, resetsAt: null },
  );
}

export function listQuotas(db: Db): Promise<Quota[]> {
  const all = db.selectFrom('quotas').selectAll();
  return all.orderBy('host').orderBy('provider').orderBy('login').orderBy('window').execute();
}

export function accountOf({ host, provider, placement }: Pick<Agent, 'host' | 'provider' | 'placement'>): Account {
  return { host, provider, login: placement?.login ?? '' };
}

export function isSameAccount(a: Account, b: Account): boolean {
  return a.host === b.host && a.provider === b.provider && a.login === b.login;
}

/** When a reading stops being true. Where the program gave no reset, that is a whole window later. */
export function endOf({ window, resetsAt, at }: Pick<Reading, 'window' | 'resetsAt' | 'at'>): number {
  const [, count = 5, unit] = /^(\d+)-(hour|day)$/.exec(window === 'weekly' ? '7-day' : window) ?? [];
  return resetsAt ?? at + Number(count) * (unit === 'day' ? 24 : 1) * HOUR_MS;
}

/** Takes in one agent's readings, oldest first. Call it in a transaction. */
export async function saveReadings(tx: Db, account: Account, readings: readonly Reading[]): Promise<void> {
  if (readings.length === 0) return;
  const stored = (await listQuotas(tx)).filter((each) => isSameAccount(each, account));
  for (const window of new Set(readings.map((each) => each.window))) {
    const before = stored.find((each) => each.window === window);
    const after = readings.filter((each) => each.window === window).reduce<Level | undefined>(withReading, before);
    if (!after || after === before) continue;
    const row = { ...after, ...account };
    await tx
      .insertInto('quotas')
      .values(row)
      .onConflict((conflict) => conflict.columns(['host', 'provider', 'login', 'window']).doUpdateSet(row))
      .execute();
  }
}

type Level = Reading & Pick<Quota, 'step'>;

/** What is known of a window after one more reading, which may come late. */
export function withReading(known: Level | undefined, reading: Reading): Level {
  if (!known) return { ...reading, step: 0 };
  const gap = reading.at - known.at;
  const sameReset = Math.abs((reading.resetsAt ?? 0) - (known.resetsAt ?? 0)) <= SAME_RESET_MS;
  const overlaps = sameReset && Math.abs(gap) <= OVERLAP_MS && reading.at < endOf(known) && known.at < endOf(reading);
  if (!overlaps) return gap > 0 ? { ...reading, step: known.step } : known;
  const rise = Math.max(0, reading.usedPercent - known.usedPercent);
  if (rise === 0 && gap <= 0) return known;
  // A running mean, which a jump overrules at once. Up to a point of any rise may be rounding.
  const step = Math.max(0.75 * known.step + 0.25 * rise, rise - 1);
  const usedPercent = Math.max(known.usedPercent, reading.usedPercent);
  return { ...reading, at: Math.max(known.at, reading.at), usedPercent, step };
}
