import { useEffect, useLayoutEffect, useState } from 'preact/hooks';

/** A value that belongs to the page, and to no one component. */
export class Shared<Value> {
  readonly followers = new Set<(value: Value) => void>();

  constructor(public value: Value) {}

  set(value: Value): void {
    this.value = value;
    for (const follow of this.followers) follow(value);
  }
}

export function useShared<Value>({ value, followers }: Shared<Value>): Value {
  const [, follow] = useState(value);
  useLayoutEffect(() => {
    followers.add(follow);
    return () => followers.delete(follow);
  }, [followers]);
  return value;
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** False for a moment after `value` changes. */
export function useSettled(value: string, ms: number): boolean {
  const [settled, setSettled] = useState<string | null>(null);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled === value;
}

const typed = new Shared<Record<string, string>>({});

/** Text that the tab keeps under `key`, whatever is closed. Unless it may be a `secret`, it outlasts a reload too. */
export function useDraft(key: string, { secret = false } = {}): [string, (text: string) => void] {
  const keep = (text: string): void => {
    typed.set({ ...typed.value, [key]: text });
    if (!secret) sessionStorage.setItem(key, text);
  };
  return [useShared(typed)[key] ?? sessionStorage.getItem(key) ?? '', keep];
}
