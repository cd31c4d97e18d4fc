import { placedSecrets, type Secret } from './known.ts';
import { isSecretName } from './names.ts';
import { scan } from './scanner.ts';

// Secrets in a project's own files. The redactor hides whatever might be one. Here a false alarm sends work back.

export interface Leak {
  value: string;
  /** The variable that is known to hold it, which proves it real; null for what only looks like a secret. */
  name: string | null;
}

const PLACEHOLDER = /change.?(me|this)|dev|dummy|example|fake|insecure|local|mock|placeholder|sample|test|your/i;
/** A made-up token gives itself away: `ghp_xxxxxx…`, `sk-…EXAMPLE`. */
const MADE_UP = /^.{0,20}(x{12}|0{12})|EXAMPLE(KEY)?$/i;
/** Here a random string under a secret's name is nearly always made up. */
const SAMPLES =
  /(^|[/._-])(tests?|specs?|fixtures?|testdata|mocks?|examples?|samples?|snap|docs?|lock|md|rst)([/._-]|$)/i;
const ASSIGNED =
  /(?<![\w-])([A-Za-z][\w-]{2,60})["']?(?:: ?\w+)? ?(?::=|=>|[:=]) ?(["'`]?)([\w+/=-]{20,200})\2(?![\w+/=(.-])/g;
const NAMES_NO_SECRET =
  /public|publishable|page|next|cursor|(?<!(api|access|secret|private|signing).?)key$|(id|hash|sha\d*|name|address)$/i;

/** `known` are the values that the owner's environment and `.env` files hold. */
export function leaksIn(path: string, text: string, known: readonly Secret[]): Leak[] {
  const real = known.filter(({ value }) => text.includes(value) && !isEveryday(value));
  const guessed = SAMPLES.test(path)
    ? []
    : byPlace(text).filter((value) => isRandom(value) && !PLACEHOLDER.test(value));
  // A short one is the label that a rule reports beside its token.
  const others = [...new Set([...scan(text), ...guessed])].filter(
    (value) => value.length >= 12 && !MADE_UP.test(value),
  );
  return [...real, ...others.map((value) => ({ value, name: null }))];
}

/** What is given to a secret's name, or stands where a password does. */
function byPlace(text: string): string[] {
  const assigned = [...text.matchAll(ASSIGNED)].flatMap(([, name = '', , value = '']) =>
    isSecretName(name) && !NAMES_NO_SECRET.test(name) ? value : [],
  );
  const inUrls = (text.match(/:\/\/[^\s"'@]{1,500}@\S/g) ?? []).flatMap((url) => placedSecrets(url));
  return [...assigned, ...inUrls.map(({ value }) => value)];
}

/** A throwaway value such as `dev-secret-1` or `supersecret`, which a worker may well hit on by itself. */
function isEveryday(value: string): boolean {
  return !isRandom(value) && (PLACEHOLDER.test(value) || /^[a-z_-]{1,15}$/i.test(value));
}

/** Unlike a name, it keeps changing between letters and digits. */
function isRandom(value: string): boolean {
  return value.length >= 12 && (value.match(/[a-z]\d|\d[a-z]/gi)?.length ?? 0) >= 3;
}
