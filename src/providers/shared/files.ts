import { existsSync, type Stats, statSync } from 'node:fs';
import { readdir, readFile, realpath } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { readIfExists } from '../../system/files.ts';
import type { Environment } from '../provider.ts';
import { parseJson } from './json.ts';

const MISSING = ['ENOENT', 'ENOTDIR', 'ESRCH'];

/** A path under the agent's home, which need not be drover's own. */
export function inHome(env: Environment, ...parts: string[]): string {
  return join(env.HOME || homedir(), ...parts);
}

/** Null when the file is not there. Any other failure is thrown: an unreadable transcript is not a missing one. */
export async function unlessMissing<T>(reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, ...MISSING)) return null;
    throw error;
  }
}

export function readText(path: string): Promise<string | null> {
  return unlessMissing(readFile(path, 'utf8'));
}

/** For small files. This and `fileAt` run at every look, where a trip to the thread pool costs more than the read. */
export function readJson(path: string): unknown {
  return parseJson(readIfExists(path) ?? '');
}

export function fileAt(path: string): Stats | null {
  try {
    return statSync(path);
  } catch (error) {
    if (hasCode(error, ...MISSING)) return null;
    throw error;
  }
}

export async function listFolder(path: string): Promise<string[]> {
  return (await unlessMissing(readdir(path))) ?? [];
}

/** The path as a program sees its working folder: without symbolic links. */
export async function physicalPath(path: string): Promise<string> {
  return (await unlessMissing(realpath(path))) ?? path;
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

/** Looks for `parts` inside each folder of `parent`. */
export async function findInFolders(parent: string, ...parts: string[]): Promise<string | null> {
  return firstExisting((await listFolder(parent)).map((folder) => join(parent, folder, ...parts)));
}

/** The folder and those above it, nearest first, as far as `top`. */
export function foldersAbove(folder: string, top = '/'): string[] {
  return folder === top || dirname(folder) === folder ? [folder] : [folder, ...foldersAbove(dirname(folder), top)];
}

/** The top of the git checkout that the folder is in; outside one, the folder itself. */
export function checkoutRoot(folder: string): string {
  return foldersAbove(folder).find((each) => existsSync(join(each, '.git'))) ?? folder;
}
