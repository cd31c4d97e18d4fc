import { createHash } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject, listAt, parseJson, textAt, valueAt } from '../providers/shared/json.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { readIfExists, readUserFile, writeWhole } from '../system/files.ts';
import type { Home } from '../system/home.ts';
import { installShim } from '../system/shim.ts';
import { type FileChange, refuseBrokenLink, writeUserFile } from './skills-change.ts';

const OUR_COMMAND = /^\[ -n "\$DROVER_AGENT" \] \|\| .*drover'? hook \w+ \w+ /s;

/** Adds drover's hooks to a settings file, beside the user's own. */
export function installHooks(home: Home, path: string, entries: Record<string, JsonObject>): FileChange {
  refuseBrokenLink(path);
  const { text, settings } = readSettings(path);
  const groupsOf = (from: JsonObject, event: string): unknown[] => listAt(from, `hooks.${event}`);
  const wanted = Object.entries(entries);
  if (wanted.every(([event, entry]) => groupsOf(settings, event).some((group) => isDeepStrictEqual(group, entry)))) {
    return { path, action: 'unchanged', details: [], apply: () => installShim(home) };
  }
  const theirs = withoutOurs(settings);
  const added = wanted.map(([event, entry]) => [event, [...groupsOf(theirs, event), entry]]);
  const next = { ...settings, hooks: { ...(theirs.hooks as JsonObject), ...Object.fromEntries(added) } };
  return {
    path,
    action: text === null ? 'create' : 'update',
    details: wanted.map(([event, entry]) => `+ hooks.${event}: ${commandsIn(entry).join(', ')}`),
    apply() {
      installShim(home);
      if (isDeepStrictEqual(theirs, settings)) writeWhole(originalPath(home, path), JSON.stringify({ text }));
      writeUserFile(path, formatLike(text, next));
    },
  };
}

/** Takes them out again. If nothing else has changed since, the file gets its old text back. */
export function uninstallHooks(home: Home, path: string): FileChange | null {
  // A file that drover never touched need not even be valid.
  if (!readIfExists(path)?.includes('$DROVER_AGENT')) return null;
  const { text, settings } = readSettings(path);
  const theirs = withoutOurs(settings);
  if (isDeepStrictEqual(theirs, settings)) return null;
  const saved = valueAt(parseJson(readIfExists(originalPath(home, path)) ?? ''), 'text') as string | null | undefined;
  const before = saved === undefined ? undefined : parseJson(saved?.trim() || '{}');
  const restores = isObject(before) && isDeepStrictEqual(pruned(before), pruned(theirs));
  const next = restores ? (saved ?? null) : formatLike(text, theirs);
  const events = eventsOf(settings).filter(([, groups]) => groups.some(hasOurs));
  return {
    path,
    action: next === null ? 'remove' : 'update',
    details: events.map(([event]) => `- hooks.${event}: drover's entry`),
    apply() {
      if (next === null) rmSync(path);
      else writeUserFile(path, next);
      rmSync(originalPath(home, path), { force: true });
    },
  };
}

function readSettings(path: string): { text: string | null; settings: JsonObject } {
  if (!existsSync(path)) return { text: null, settings: {} };
  const text = readUserFile(path, 'settings file');
  const refuse = (why: string): DroverError =>
    new DroverError('usage', `cannot change the hooks in ${path}: ${why}.`, 'Mend it first. Nothing was changed.');
  let settings: unknown;
  try {
    settings = JSON.parse(text.trim() || '{}');
  } catch (error) {
    throw refuse(`it is not valid JSON (${messageOf(error)})`);
  }
  if (!isObject(settings)) throw refuse('it is not a JSON object');
  const { hooks = {} } = settings;
  if (!isObject(hooks) || !Object.values(hooks).every(Array.isArray)) throw refuse('"hooks" is not an object of lists');
  return { text, settings };
}

/** The settings less drover's hooks, and less the lists that held nothing else. */
function withoutOurs(settings: JsonObject): JsonObject {
  const { hooks: _, ...others } = settings;
  const events = eventsOf(settings);
  if (!events.some(([, groups]) => groups.some(hasOurs))) return settings;
  const kept = events.flatMap(([event, groups]) => {
    const left = groups.flatMap((group) => {
      if (!hasOurs(group)) return [group];
      const own = listAt(group, 'hooks').filter((hook) => !isOurs(hook));
      return own.length > 0 ? [{ ...(group as JsonObject), hooks: own }] : [];
    });
    return left.length > 0 || groups.length === 0 ? [[event, left]] : [];
  });
  return kept.length > 0 ? { ...settings, hooks: Object.fromEntries(kept) } : others;
}

/** For comparing: an empty list of hooks is the same as none. */
function pruned(settings: JsonObject): JsonObject {
  const events = eventsOf(settings).filter(([, groups]) => groups.length > 0);
  return { ...settings, hooks: Object.fromEntries(events) };
}

/** Each event with its groups of hooks, which `readSettings` has found to be lists. */
function eventsOf({ hooks }: JsonObject): [string, unknown[]][] {
  return Object.entries((hooks ?? {}) as Record<string, unknown[]>);
}

function commandsIn(group: unknown): string[] {
  return listAt(group, 'hooks').flatMap((hook) => textAt(hook, 'command') ?? []);
}

function isOurs(hook: unknown): boolean {
  return OUR_COMMAND.test(textAt(hook, 'command') ?? '');
}

function hasOurs(group: unknown): boolean {
  return listAt(group, 'hooks').some(isOurs);
}

function formatLike(text: string | null, settings: JsonObject): string {
  return `${JSON.stringify(settings, null, /^[ \t]+(?=")/m.exec(text ?? '')?.[0] ?? 2)}\n`;
}

/** Where the file's text from before the install is kept. */
function originalPath(home: Home, path: string): string {
  return join(home.dir, 'skills', `${createHash('sha256').update(path).digest('hex').slice(0, 12)}.json`);
}
