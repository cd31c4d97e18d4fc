import type { Amount } from './amounts.ts';

const NUMBER = String.raw`(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:_\d{3})*(?:\.\d+)?|\.\d+)`;
const AMOUNT = new RegExp(
  String.raw`^(us\$|\$|usd)? ?${NUMBER} ?(k|m|b|thousand|million|billion)? ?(\$|usd|dollars?|tokens?|tok)?$`,
);
const SCALES: Record<string, number> = { k: 1e3, t: 1e3, m: 1e6, b: 1e9 };

/** An agent's first request is larger than this. A bare number below it is far more likely to be what a shell left of `$15`. */
const LEAST_TOKENS = { bare: 10_000, named: 1000 };
const MOST = 1e15;

const FORMS = 'tokens such as 20M or 500k, US dollars such as 15usd or $15, or none';

/** A budget as people type it; null for `none`. For anything else, a string that says what it should have been. */
export function readAmount(given: string): Amount | null | string {
  const text = given.trim().toLowerCase().replace(/\s+/g, ' ');
  if (text === 'none') return null;
  const [, before, digits, scale, after] = AMOUNT.exec(text) ?? [];
  const inTokens = after?.startsWith('tok') === true;
  if (digits === undefined || (before && inTokens)) return FORMS;
  const value = Number(digits.replace(/[,_]/g, '')) * (SCALES[scale?.[0] ?? ''] ?? 1);
  if (value > MOST) return 'a smaller amount, or none';
  if (before || (after && !inTokens)) return value >= 0.01 ? { dollars: value } : 'at least one cent, or none';
  const least = LEAST_TOKENS[scale || inTokens ? 'named' : 'bare'];
  return value >= least ? { tokens: Math.round(value) } : `${FORMS}; so few tokens would not pay for one request`;
}

/** Whether it could be what is left of an amount in dollars once a shell has read `$1` or `$0` in it as a variable. */
export function mayHaveLostDollars(given: string): boolean {
  return !/[$€£¥]|usd|tok/i.test(given);
}
