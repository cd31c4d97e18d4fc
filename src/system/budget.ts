// A budget is the list of times at which something was tried. It lives in the store, so a restart does not renew it.

/** The uses that still count. One that lies in the future, after the clock was set back, counts as made now. */
export function recentUses(uses: readonly number[] | undefined, windowMs: number, now: number): number[] {
  return (uses ?? []).map((at) => Math.min(at, now)).filter((at) => now - at < windowMs);
}

export function isSpent(uses: readonly number[] | undefined, limit: number, windowMs: number, now: number): boolean {
  return recentUses(uses, windowMs, now).length >= limit;
}
