import { MIN_LENGTH, type Secret } from './known.ts';

/** A stretch of text to hide, and the name that is shown in its place. */
export interface Span {
  start: number;
  end: number;
  name: string;
}

type Range = [start: number, end: number];

/** What a screen puts between the parts of a word that it wraps: white space, and the sides of a box. */
const GAPS = /[\s\u2500-\u259f]+/g;
export const WORDS = /[^\s\u2500-\u259f]+/g;
/** The least that counts as the beginning or end of a secret, beside a mark that the text was cut there. */
const MARKED_PART = 6;
/** The same with no mark, as where a screen's edge clips a line. It must mix letters and digits too. */
const UNMARKED_PART = 12;

/** Where the secrets are: whole, wrapped over lines, or cut short. */
export function spansOf(secrets: readonly Secret[], text: string): Span[] {
  const dense = text.replace(GAPS, '');
  const backwards = reversed(dense);
  const found = secrets.flatMap((secret) => {
    const value = secret.value.replace(GAPS, '');
    if (value.length < MARKED_PART) return [];
    const ends = beginnings(reversed(value), backwards).map(
      ([from, to]): Range => [dense.length - to, dense.length - from],
    );
    return [...wholes(value, dense), ...beginnings(value, dense), ...ends].map((range) => ({ range, secret }));
  });
  if (found.length === 0) return [];

  // Where each character of `dense` is in `text`.
  const places = [...text.matchAll(WORDS)].flatMap((word) => word[0].split('').map((_, index) => word.index + index));
  return found.flatMap(({ range, secret }) => {
    const [start, end] = [places[range[0]] ?? 0, (places[range[1] - 1] ?? 0) + 1];
    return isChance(secret.value, text, start, end) ? [] : { start, end, name: secret.name };
  });
}

/** Each place where `text` has the whole value. */
function wholes(value: string, text: string): Range[] {
  const found: Range[] = [];
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + value.length))
    found.push([at, at + value.length]);
  return found;
}

/** Each place where `text` has enough of the value's beginning. */
function beginnings(value: string, text: string): Range[] {
  const found: Range[] = [];
  const first = value.slice(0, MARKED_PART);
  let start = text.indexOf(first);
  while (start >= 0) {
    let end = start;
    while (end - start < value.length && text[end] === value[end - start]) end++;
    const part = text.slice(start, end);
    const isTelling = part.length >= UNMARKED_PART && /\d/.test(part) && /[a-z]/i.test(part) && !part.includes('//');
    if (isTelling || text.startsWith('…', end) || text.startsWith('..', end)) found.push([start, end]);
    start = text.indexOf(first, end);
  }
  return found;
}

function reversed(text: string): string {
  return text.split('').reverse().join('');
}

/** Whether a match is more likely ordinary text: "test secret" for `testsecret`, or `abc123` in a commit's id. */
function isChance(value: string, text: string, start: number, end: number): boolean {
  const match = text.slice(start, end);
  if (match !== value && /^([a-z ]{1,12}|[\d ]{1,12})$/i.test(match)) return true;
  return value.length < MIN_LENGTH && /[a-z\d]/i.test(`${text[start - 1] ?? ''}${text[end] ?? ''}`);
}
