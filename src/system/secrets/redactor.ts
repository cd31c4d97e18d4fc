import QuickLRU from 'quick-lru';
import { plainText } from '../text.ts';
import { findEnvFiles, parseEnvFile, readEnvFile, type Variable } from './env-files.ts';
import { placedSecrets, type Secret, secretsOf } from './known.ts';
import { scan } from './scanner.ts';
import { type Leak, leaksIn } from './source.ts';
import { type Span, spansOf, WORDS } from './spans.ts';

/** Where the values to hide come from. */
export interface Sources {
  environments: readonly Record<string, string | undefined>[];
  /** The `.env` files of these folders' repositories are read. */
  projects?: readonly string[];
  /** Search those repositories again, however lately that was done. */
  afresh?: boolean;
  /** Shell commands, which may set secrets of their own. */
  commands?: readonly string[];
  /** Names that stay readable, even where a throwaway password is the same word. */
  names?: readonly string[];
}

/** The name of a secret that no variable is known to hold. */
const UNNAMED = 'secret';
/** The start of a token, which the scanner cannot know without its end. */
const CUT_TOKEN = /(?<![\w+-])(?=[\w+-]{0,200}\d)(?=[\w+-]{0,200}[A-Z_])[\w+-]{12,200}(?=…)/g;
/** No token that the scanner knows is shorter, or longer than three lines of a narrow pane. */
const WRAPPED = { length: 40, lines: 3 };

/** The keys of stored and reported objects whose values programs read back. They hold no captured text. */
const IDENTIFIERS =
  /^(id|at|event|kind|state|status|rule|task|agents?|assignee|team|host|provider|conversation|subagent|stateDir|changed|files|path|from|to|next|branch|\w*commit|\w+_(id|at|url|path|branch|status)|report_\w+)$/;

/** By the content of their sources, so a secret counts from the moment it is written. Parsing is what takes the time. */
const knownSecrets = new QuickLRU<string, Secret[]>({ maxSize: 32, maxAge: 60_000 });

/** Puts `[NAME]` in the place of each secret that it knows the value of, and `[secret]` for those that it recognises. */
export class Redactor {
  readonly #known: Secret[];

  constructor({ environments, projects = [], afresh = false, commands = [], names = [] }: Sources) {
    const files = new Set(projects.flatMap((dir) => findEnvFiles(dir, afresh)));
    const ordinary = new Set([...names, ...projects.flatMap((dir) => dir.split('/'))]);
    const secrets = secretsIn(environments, [...files].map(readEnvFile), commands);
    this.#known = secrets.filter(({ value }) => !ordinary.has(value));
  }

  /** Plain text without secrets. Call it before cutting a text, since little of a secret can be known by a part. */
  text(raw: string): string {
    // A colour can begin in the middle of a secret.
    const text = plainText(raw);
    const recognised = scanWrapped(text).map((value) => ({ name: UNNAMED, value }));
    const placed = placedSecrets(text).map(({ start, value }) => ({ start, length: value.length }));
    const cut = [...text.matchAll(CUT_TOKEN)].map((match) => ({ start: match.index, length: match[0].length }));
    return replace(text, [
      ...spansOf([...this.#known, ...recognised], text),
      ...[...placed, ...cut].map(({ start, length }) => ({ start, end: start + length, name: UNNAMED })),
    ]);
  }

  /** The secrets that a project's file holds. */
  leaks(path: string, text: string): Leak[] {
    return leaksIn(path, text, this.#known);
  }

  /** A copy of plain data, with every text in it redacted but for its identifiers. */
  data<T>(value: T): T {
    if (typeof value === 'string') return this.text(value) as T;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((each) => this.data(each)) as T;
    const isKept = (key: string, each: unknown): boolean =>
      IDENTIFIERS.test(key) && [each].flat().every((part) => typeof part === 'string');
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, isKept(key, each) ? each : this.data(each)]),
    ) as T;
  }
}

function secretsIn(environments: Sources['environments'], envFiles: string[], commands: readonly string[]): Secret[] {
  const key = JSON.stringify([environments, envFiles, commands]);
  const known = knownSecrets.get(key);
  if (known) return known;
  const variables = [
    ...environments.flatMap((env) => Object.entries(env).filter((entry): entry is Variable => Boolean(entry[1]))),
    ...envFiles.flatMap((text) => parseEnvFile(text, environments[0] ?? {})),
    ...commands.map((command): Variable => ['', command]),
  ];
  // A herd's agents mostly share one environment.
  const secrets = secretsOf(new Map(variables.map((variable) => [variable.join('='), variable])).values());
  knownSecrets.set(key, secrets);
  return secrets;
}

/** What the scanner finds, also where a screen has broken a token over lines. */
function scanWrapped(text: string): string[] {
  const whole = scan(text);
  const words = whole.reduce((rest, value) => rest.replaceAll(value, '*'), text).match(WORDS) ?? [];
  const joined = words.flatMap((_, index) => {
    const runs = Array.from({ length: WRAPPED.lines - 1 }, (_, more) => words.slice(index, index + more + 2).join(''));
    return runs.filter((run) => run.length >= WRAPPED.length);
  });
  const wrapped = scan(joined.join('\n'));
  // Some rules take the next word for more of a token.
  return [...whole, ...wrapped.filter((value) => !wrapped.some((other) => other !== value && value.includes(other)))];
}

/** Spans that overlap become one, under the name of the first and longest. */
function replace(text: string, spans: readonly Span[]): string {
  let [result, done] = ['', 0];
  for (const { start, end, name } of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= done) result += `${text.slice(done, start)}[${name || UNNAMED}]`;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}
