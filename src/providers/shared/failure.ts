import type { Turn } from '../provider.ts';
import { CAP } from '../screens/common-rules.ts';
import { errorKindOf } from '../screens/error-kind.ts';
import { resetTime } from '../screens/reset-time.ts';

/** How a turn that ended in an error stands, from the error's words and HTTP status. */
export function failedTurn(at: number, message: string, status?: number): Turn {
  // A cap and a short rate limit are both status 429, so only the words tell them apart.
  if (CAP.test(message)) return cappedTurn(at, message);
  return { outcome: 'failed', at, message, errorKind: errorKindOf(`${status ?? ''} ${message}`) };
}

/** `resetSeconds` is the program's own record of the reset, as an epoch time; otherwise the message may tell. */
export function cappedTurn(at: number, message: string, resetSeconds?: number): Turn {
  return { outcome: 'capped', at, message, resetsAt: resetSeconds ? resetSeconds * 1000 : resetTime(message, at) };
}
