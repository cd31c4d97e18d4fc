import { statSync } from 'node:fs';
import { join } from 'node:path';
import { readIfExists } from './files.ts';
import type { Home } from './home.ts';

// While the store is locked, the watchdog writes this note every second, in place of its heartbeat.

const FRESH_MS = 30_000;

export function lockNotePath(home: Home): string {
  return join(home.dir, 'store-locked');
}

/** Null if there is none, or the watchdog has stopped writing it. */
export function readLockNote(home: Home): { at: number; text: string } | null {
  const at = statSync(lockNotePath(home), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const text = Date.now() - at <= FRESH_MS && readIfExists(lockNotePath(home));
  return text ? { at, text } : null;
}
