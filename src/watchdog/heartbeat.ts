import type { Host } from '../store/schema.ts';

export const HEARTBEAT_MS = 5000;

/** A silence this long means that the watchdog was asleep, frozen or dead. */
export const SILENCE_MS = 30_000;

export function isHeartbeatOld({ heartbeatAt }: Host): boolean {
  return Date.now() - (heartbeatAt ?? 0) > SILENCE_MS;
}
