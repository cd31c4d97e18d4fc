import { DroverError } from './errors.ts';

const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 } as const;

/** Milliseconds in a duration such as `30s`; null when it is none. */
export function readDuration(text: string): number | null {
  const match = /^(\d+(?:\.\d+)?)(ms|s|m|h|d)$/.exec(text.trim());
  if (!match) return null;
  const ms = Math.round(Number(match[1]) * UNITS[match[2] as keyof typeof UNITS]);
  return Number.isSafeInteger(ms) ? ms : null;
}

export function parseDuration(text: string, what: string): number {
  const ms = readDuration(text);
  if (ms === null) {
    throw new DroverError(
      'usage',
      `${what} takes a duration such as 500ms, 30s, 5m or 2h, not ${JSON.stringify(text)}.`,
    );
  }
  return ms;
}

/** Rounded down to its largest unit, for people. */
export function formatDuration(ms: number): string {
  for (const [unit, size] of Object.entries(UNITS)) {
    if (ms >= size * (unit === 's' ? 1 : 2)) return `${Math.floor(ms / size)}${unit}`;
  }
  return '0s';
}
