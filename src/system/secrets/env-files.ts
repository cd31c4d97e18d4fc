import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'dotenv';
import QuickLRU from 'quick-lru';
import { orNull } from '../errors.ts';
import { entriesOf, readUserFile } from '../files.ts';

export type Variable = [name: string, value: string];

const ENV_FILE = /^\.env(rc)?([._-].+)?$|\.env$|^\.dev\.vars/;
const TEMPLATE = /[._-](example|sample|template|dist)\b/;
/** Dependencies, build output and tools' state. */
const NOT_SEARCHED = /^(node_modules|vendor|target|dist|build|venv|__pycache__|\.(?!devcontainer$|config$|docker$).*)$/;
const MAX_FOLDERS = 2000;
const MAX_BYTES = 1024 * 1024;
const SEARCH_AGAIN_MS = 60_000;
/** `$NAME`, `${NAME}` or `${NAME:-default}`. */
const REFERENCE = /\$(\w+)|\$\{(\w+)(?::?[-=]([^}]*))?\}/g;

const searches = new QuickLRU<string, { at: number; folders: string[] }>({ maxSize: 1000 });

/**
 * The `.env` files in `dir` and, if it is in a repository, anywhere in that. Unless `afresh`, a search of the
 * repository's subfolders serves for a minute.
 */
export function findEnvFiles(dir: string, afresh: boolean): string[] {
  const top = repositoryOf(dir);
  const folders = new Set([dir, ...(top === null ? [] : [top, ...foldersWithEnvFiles(top, afresh)])]);
  return [...folders].flatMap((folder) =>
    entriesOf(folder).flatMap(({ name }) => (isEnvFile(name) ? join(folder, name) : [])),
  );
}

/**
 * Every value that a reader of this file may come away with. dotenv, shells and Docker disagree on `#`, on escapes
 * and on `$NAME`, and a line that is commented out or overridden still holds a secret.
 */
export function parseEnvFile(text: string, env: Record<string, string | undefined>): Variable[] {
  const parsed = parse(text);
  const lines = text.split('\n').map((line) => line.replace(/^[\s#]+/, ''));
  const written = [
    ...Object.entries(parsed),
    ...lines.flatMap((line) => [...Object.entries(parse(line)), ...bare(line)]),
  ];
  const expand = (value: string, depth: number): string =>
    value.replace(REFERENCE, (whole, short?: string, long?: string, fallback?: string) => {
      const found = parsed[short ?? long ?? ''] || env[short ?? long ?? ''];
      return !found || found.includes(whole) ? (fallback ?? whole) : depth > 0 ? expand(found, depth - 1) : found;
    });
  return written.flatMap(([name, value]) =>
    [value, expand(value, 2), value.replace(/\\(["'`$\\ ])|\$(\$)/g, '$1$2')].map((each): Variable => [name, each]),
  );
}

/** An unquoted value as a shell reads it, where only a `#` after a space begins a comment. */
function bare(line: string): Variable[] {
  const [, name, value] = /^(?:export\s+)?([\w.-]+)\s*=\s*([^\s"'`]\S*)/.exec(line) ?? [];
  return name && value?.includes('#') ? [[name, value]] : [];
}

function isEnvFile(name: string): boolean {
  return ENV_FILE.test(name) && !TEMPLATE.test(name);
}

function repositoryOf(dir: string): string | null {
  if (existsSync(join(dir, '.git'))) return dir;
  return dirname(dir) === dir ? null : repositoryOf(dirname(dir));
}

function foldersWithEnvFiles(top: string, afresh: boolean): string[] {
  const last = searches.get(top);
  if (last && !afresh && performance.now() - last.at < SEARCH_AGAIN_MS) return last.folders;
  // The queue grows as it is read, so the folders nearest to the top come first.
  const [queue, folders]: [string[], string[]] = [[top], []];
  for (const folder of queue) {
    const entries = entriesOf(folder);
    if (entries.some(({ name }) => isEnvFile(name))) folders.push(folder);
    for (const entry of entries)
      if (queue.length < MAX_FOLDERS && entry.isDirectory() && !NOT_SEARCHED.test(entry.name))
        queue.push(join(folder, entry.name));
  }
  searches.set(top, { at: performance.now(), folders });
  return folders;
}

/** Empty for what cannot be read. An `.env` may also be a virtual environment, or a password manager's named pipe. */
export function readEnvFile(path: string): string {
  const stats = orNull(() => statSync(path));
  if (!stats?.isFile() || stats.size > MAX_BYTES) return '';
  // One comment in Latin-1 must not hide the rest, and nor must UTF-16 with no byte order mark.
  const readLoosely = (): string => readFileSync(path, 'utf8').replaceAll('\0', '');
  return orNull(() => readUserFile(path, 'file')) ?? orNull(readLoosely) ?? '';
}
