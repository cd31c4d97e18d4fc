import { existsSync } from 'node:fs';
import { unescape as percentDecoded } from 'node:querystring';
import { lastGroup, type Placed, passwordsInCommands } from './commands.ts';
import type { Variable } from './env-files.ts';
import { isSecretName } from './names.ts';

/** A value to hide, and the name that is shown in its place. */
export interface Secret {
  name: string;
  value: string;
}

export const MIN_LENGTH = 8;

/** Names of settings about a secret, and git's names of settings. */
const ABOUT_A_SECRET = /[_-](FILE|PATH|DIR|NAME|TYPE|PREFIX|TTL|TIMEOUT|EXPIRY|LIMIT)$|^GIT_CONFIG_KEY_/i;
/** Stock values, which are everyday words in a test's output too. */
const STOCK = /^(password|postgres|changeme|localhost|development|production|required|disabled|undefined)$/i;
/** What stands for a secret: `PASSWORD`, `$NAME`, `$(command)`, `<your key>`, `********`, or the redactor's own `[NAME]`. */
const STAND_IN = /^(PASSWORD$|\$[A-Z_]+\d*$|\$[({]|`|<[^>]*>?$|\*+$|\[[\w.-]+\](\W*$|\W))/;

/** In each, the secret is the last group. */
const PLACES = [
  // The password in a URL, which may hold an unescaped `@`, `#` or `/`, or be cut short. A port is no password.
  /:\/\/[^\s/:@"[]{0,200}:(?!\d{1,5}[/?#"'…])(?<value>[^\s/"]{1,500}(?=@)|[^\s@"]{1,500}(?=@[\w.-]+[:/\s])|[^\s/@"]{1,500}(?=…))/dg,
  // The same with no scheme: Go's `user:password@tcp(host)/db` and `user:password@/db`, and `user:password@host:5432`.
  /(?<![\w.-])[\w.-]{1,100}:(?!\/\/|['`([])(?<value>[^\s"]{1,200}?)(?=@(?:(?:tcp[46]?|unix|cloudsql[\w-]*)?\(|(?<!['`(=,]@)\/\w))/dg,
  /(?<![^\s"'=(])[\w.-]{1,100}:(?<value>[^\s"'/]{1,200})(?=@(?:[a-z][\w.-]*|\d+(?:\.\d+){3}):\d{2,5}(?![\w:]))/dgi,
  /\bjdbc:oracle:\w+:\w+\/(?<value>[^\s"'@]{1,200})(?=@)/dg,
  // What is called a password is one however short: `PGPASSWORD=x`, and `password=x` in a connection string.
  /(?:PASSWORD|PASSWD|MYSQL_PWD|SSHPASS|REDISCLI_AUTH|(?<=;|[^\s,] )(?:[Pp]assword|Pwd))=(?!["']?(?:[01]|true|false|yes|no|None|null)\b)(?<quote>["']?)(?<value>(?<=["'])[^"'\n]{1,999}(?=\k<quote>)|[^\s"'`&;=]{1,999}(?<![,.)])(?![^\s"'`&;,.)]))/dg,
  // A token in the place of a URL's user.
  /https?:\/\/(?<value>[\w-]{20,500})(?=(?::x-oauth-basic|:)?@)/dgi,
  /\bauthorization["']?[:=] ?["']?(?:bearer|basic|token) (?<value>[\w.~+/=-]{8,})/dgi,
];
/** `NAME=value`, `--name=value`, or a parameter of a URL or connection string. */
const ASSIGNMENT =
  /(?<![\w-])([A-Z][A-Z\d_]{0,99}|--[\w-]{1,99}|(?<=[?&;])[\w-]{1,99})=(?=(?:"([^"\n]{1,999})"|'([^'\n]{1,999})'|([^\s"'`&;]{1,999}(?<![,.)]))))/dg;

/** The secrets among these variables, in each spelling that a program may print them in. */
export function secretsOf(variables: Iterable<Variable>): Secret[] {
  const names = new Map<string, string>();
  for (const [name, value] of variables) {
    const inside = placedSecrets(value).flatMap((each) => [each.value, percentDecoded(each.value)]);
    const whole = holdsSecret(name, value.trim()) ? [value.trim(), ...linesOfKey(value)] : [];
    for (const each of [...whole, ...inside.filter(standsOut)].filter((each) => !STOCK.test(each)).flatMap(spellings))
      if (!names.has(each)) names.set(each, name);
  }
  return [...names].map(([value, name]) => ({ name, value }));
}

/** Passwords in URLs and commands, `Authorization` headers, and values that are assigned to a secret's name. */
export function placedSecrets(text: string): Placed[] {
  const inPlaces = PLACES.flatMap((pattern) => [...text.matchAll(pattern)].map((match) => lastGroup(match)));
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap((match) => {
    const placed = lastGroup(match);
    return holdsSecret(match[1] ?? '', placed.value) ? placed : [];
  });
  return [...passwordsInCommands(text), ...inPlaces, ...assigned].filter(({ value }) => !STAND_IN.test(value));
}

function holdsSecret(name: string, value: string): boolean {
  if (value.length < MIN_LENGTH || !isSecretName(name) || ABOUT_A_SECRET.test(name) || STAND_IN.test(value))
    return false;
  const isPath = /^(~|\.\.?)\//.test(value) || (value.startsWith('/') && existsSync(value));
  return !isPath;
}

/** Whether a URL's password can be told from ordinary text when it is printed by itself. */
function standsOut(password: string): boolean {
  return password.length >= MIN_LENGTH || (password.length >= 6 && /\d/.test(password) && /\D/.test(password));
}

/** A key of many lines may be printed in part, or with a prefix on each. */
function linesOfKey(value: string): string[] {
  return value.includes('\n') || value.includes('\\n') ? (value.match(/(?<=^|\s|\\n)[\w+/=]{20,}/g) ?? []) : [];
}

function spellings(value: string): string[] {
  const bytes = Buffer.from(value);
  const encoded = [JSON.stringify(value).slice(1, -1), encodeURIComponent(bytes.toString())];
  return [value, ...encoded, bytes.toString('base64').replace(/=+$/, '')];
}
