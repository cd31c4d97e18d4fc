import QuickLRU from 'quick-lru';

/** A cache for a process that runs for weeks: it forgets what was used longest ago. */
export function recent<Value>(): QuickLRU<string, Value> {
  return new QuickLRU({ maxSize: 1000 });
}
