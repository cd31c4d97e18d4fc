import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { type FileHandle, open, readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { hasCode, nullOn } from '../../system/errors.ts';
import type { Environment } from '../provider.ts';
import { isObject, type JsonObject, parseJson, parseLooseJson } from './json.ts';

/** A path under the agent's home, which need not be drover's own. */
export function inHome(env: Environment, ...parts: string[]): string {
  return join(env.HOME || homedir(), ...parts);
}

const MISSING = ['ENOENT', 'ENOTDIR', 'ESRCH', 'ELOOP', 'ENXIO'];

/** Null when the file is not there. Any other failure is thrown: an unreadable transcript is not a missing one. */
export function unlessMissing<T>(read: () => T): T | null {
  return nullOn(MISSING, read);
}

/**
 * For small files. This and `fileAt` run at every look, where a trip to the thread pool costs more than the read.
 * An agent may have left a pipe or a device under the name, so anything but a plain file counts as missing.
 */
export function readSmall(path: string): string | null {
  const file = unlessMissing(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (file === null) return null;
  try {
    return fstatSync(file).isFile() ? readFileSync(file, 'utf8') : null;
  } finally {
    closeSync(file);
  }
}

export function readJson(path: string): unknown {
  return parseJson(readSmall(path) ?? '');
}

/** A file of settings that a person may have written. Empty when it is missing or broken. */
export function readSettings(path: string): JsonObject {
  const parsed = parseLooseJson(readSmall(path) ?? '');
  return isObject(parsed) ? parsed : {};
}

/** A record that an agent writes. A link or a pipe in its place counts as missing. */
export function fileAt(path: string): Stats | null {
  const file = unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }));
  return file?.isFile() || file?.isDirectory() ? file : null;
}

/** Opens such a record, and neither follows a link nor waits at a pipe that has taken its place since. */
export function openRecord(path: string): Promise<FileHandle> {
  return open(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
}

export function namesIn(folder: string): string[] {
  return unlessMissing(() => readdirSync(folder)) ?? [];
}

/** `namesIn` for a walk through many folders, which must not hold up the watchdog. */
export function listFolder(folder: string): Promise<string[]> {
  return readdir(folder).catch((error: unknown) => (hasCode(error, ...MISSING) ? [] : Promise.reject(error)));
}

/** The files of JSON lines in a folder. */
export function transcriptsIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => (name.endsWith('.jsonl') ? join(folder, name) : []));
}

/** The path as a program sees its working folder: without symbolic links. */
export function physicalPath(path: string): string {
  return unlessMissing(() => realpathSync.native(path)) ?? path;
}

export function firstExisting(paths: readonly string[]): string | null {
  return paths.find((path) => fileAt(path) !== null) ?? null;
}

/** The file written last, of those that exist. */
export function lastWritten(paths: readonly string[]): string | null {
  const dated = paths.flatMap((path) => {
    const file = fileAt(path);
    return file ? { path, at: file.mtimeMs } : [];
  });
  return dated.sort((a, b) => b.at - a.at)[0]?.path ?? null;
}

/** Looks for `name` inside each folder of `parent`. */
export function findInFolders(parent: string, name: string): string | null {
  return firstExisting(namesIn(parent).map((folder) => join(parent, folder, name)));
}

/** The folder and those above it, nearest first, as far as `top`. */
export function foldersAbove(folder: string, top = '/'): string[] {
  return folder === top || dirname(folder) === folder ? [folder] : [folder, ...foldersAbove(dirname(folder), top)];
}

/** The top of the git checkout that the folder is in; outside one, the folder itself. */
export function checkoutRoot(folder: string): string {
  return foldersAbove(folder).find((each) => existsSync(join(each, '.git'))) ?? folder;
}
