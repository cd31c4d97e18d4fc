import type { Environment } from '../system/environment.ts';

/** How full one window of a subscription was, at one request. */
export interface WindowReading {
  /** `five-hour`, `weekly`, or the length of another, as in `30-day`. */
  window: string;
  usedPercent: number;
  resetsAt: number | null;
  at: number;
}

/** Whose quota a launch would use. */
export interface Login {
  /** Tells it from the program's other logins on this host. Empty for the usual one. */
  name: string;
  /** Why it will report no windows, as a clause. */
  silent?: string;
  /** Why it may report none. */
  doubt?: string;
}

/** What decides a launch's login. */
export interface LoginSource {
  cwd: string;
  env: Environment;
  args: readonly string[];
}

/** The name of a login that pays by the token, and so has no windows. */
export const NO_SUBSCRIPTION = 'no subscription';

const MINUTE_MS = 60_000;
/** Resets are rounded to the hour. */
const SLACK_MINUTES = 60;

/** Checks a program's figures, which its agent can write too. Empty if they cannot be right, or their window was over. */
export function windowReading(
  at: number,
  minutes: number | undefined,
  usedPercent: number | undefined,
  resetsAt: number | undefined,
): WindowReading[] {
  if (!(at > 0) || minutes === undefined || !(minutes > 0 && minutes <= 366 * 24 * 60)) return [];
  if (usedPercent === undefined || !(usedPercent >= 0) || (resetsAt && resetsAt <= at)) return [];
  const isInReach = resetsAt && resetsAt <= at + (minutes + SLACK_MINUTES) * MINUTE_MS;
  return [
    {
      window: nameOf(minutes),
      usedPercent: Math.round(Math.min(usedPercent, 100) * 10) / 10,
      resetsAt: isInReach ? Math.ceil(resetsAt) : null,
      at: Math.floor(at),
    },
  ];
}

/** Codex has given five hours as 299 minutes too. */
function nameOf(minutes: number): string {
  const hours = Math.max(1, Math.round(minutes / 60));
  if (hours === 5) return 'five-hour';
  if (hours === 7 * 24) return 'weekly';
  return hours % 24 === 0 ? `${hours / 24}-day` : `${hours}-hour`;
}
