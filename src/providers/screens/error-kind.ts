import type { ErrorKind } from './reading.ts';

// In order: "retried 5 times, last error: 400 context window" is about the context.
const KINDS: readonly (readonly [ErrorKind, RegExp])[] = [
  [
    'context',
    /context (?:limit|window|length)|(?:prompt|input) is too long|exceeds the (?:context|maximum)|out of room|maximum prompt length|prompt token count|too large to compact/i,
  ],
  [
    'credit',
    /\b402\b|credit balance|out of credits?|insufficient.(?:quota|credit|fund|balance)|billing|quota exceeded|current quota/i,
  ],
  [
    'auth',
    /\b40[13]\b|unauthori[sz]ed|authenticat|api.key|not logged in|\/login|(?:login|token|session) (?:has )?(?:expired|revoked)|sign in again/i,
  ],
  [
    'passing',
    /\b(?:408|429|5\d\d)\b|overloaded|rate.limit|not your usage limit|temporar|high demand|capacity|server (?:error|had an error|is busy)|time(?:d )?out|connect|network|stream|unavailable|fetch failed|socket|retried \d+ times|stopped before/i,
  ],
];

/** Sorts a message that is already known to be an error. */
export function errorKindOf(message: string): ErrorKind {
  // A port or a path in an address is no status code.
  const words = message.replace(/https?:\/\/\S+|\b\d+(?:\.\d+){3}(?::\d+)?/g, '');
  return KINDS.find(([, pattern]) => pattern.test(words))?.[0] ?? 'other';
}
