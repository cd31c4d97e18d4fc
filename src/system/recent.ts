import QuickLRU from 'quick-lru';

/** A cache for a process that runs for weeks: it forgets what was used longest ago. */
export function recent<Value>(): QuickLRU<string, Value> {
  return new QuickLRU({ maxSize: 1000 });
}

/** Forgets all else. It is for what must be remembered of every agent or team that exists, however many they are. */
export function keepOnly<Key>(wanted: ReadonlySet<Key>, ...memories: (Map<Key, unknown> | Set<Key>)[]): void {
  for (const memory of memories) for (const key of memory.keys()) if (!wanted.has(key)) memory.delete(key);
}
