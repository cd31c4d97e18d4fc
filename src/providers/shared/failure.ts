import type { Turn } from '../provider.ts';
import type { ErrorKind } from '../screens/reading.ts';
import { resetTime } from '../screens/reset-time.ts';

/** The first that matches decides. Servers send most of these as status 429, so the words come before the status. */
const BY_WORDS: readonly [RegExp, ErrorKind | 'cap'][] = [
  [/not your usage limit/i, 'passing'],
  [/usage.limit|(hit|reached) your .*limit|daily quota|free.usage|usage balance exhausted/i, 'cap'],
  [/credit balance|insufficient.quota|exceeded your current quota|quota exceeded|out of credits/i, 'credit'],
  [/too long|context.(window|length|limit)/i, 'context'],
  [/unauthori[sz]ed|unauthenticated|authentication|api.key|not logged in|\/login/i, 'auth'],
  [/overloaded|rate.limit|too many requests|timed? ?out|connect|network|server error|high demand/i, 'passing'],
];

/** How a turn that ended in an error stands, from the error's words and HTTP status. */
export function failedTurn(at: number, message: string, status?: number): Turn {
  const kind = BY_WORDS.find(([pattern]) => pattern.test(message))?.[1] ?? kindOfStatus(status);
  return kind === 'cap' ? cappedTurn(at, message) : { outcome: 'failed', at, message, errorKind: kind };
}

/** `resetSeconds` is the program's own record of the reset, as an epoch time; otherwise the message may tell. */
export function cappedTurn(at: number, message: string, resetSeconds?: number): Turn {
  return { outcome: 'capped', at, message, resetsAt: resetSeconds ? resetSeconds * 1000 : resetTime(message, at) };
}

function kindOfStatus(status = 0): ErrorKind {
  if (status === 401 || status === 403) return 'auth';
  if (status === 402) return 'credit';
  return status === 408 || status === 429 || status >= 500 ? 'passing' : 'other';
}
