import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import type { Environment } from '../provider.ts';
import { parseJson } from './json.ts';

/** A path under the agent's home, which need not be drover's own. */
export function inHome(env: Environment, ...parts: string[]): string {
  return join(env.HOME || homedir(), ...parts);
}

/** Null when the file is not there. Any other failure is thrown: an unreadable transcript is not a missing one. */
export async function unlessMissing<T>(reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ESRCH')) return null;
    throw error;
  }
}

export function readText(path: string): Promise<string | null> {
  return unlessMissing(readFile(path, 'utf8'));
}

export async function readJson(path: string): Promise<unknown> {
  return parseJson((await readText(path)) ?? '');
}

export async function listFolder(path: string): Promise<string[]> {
  return (await unlessMissing(readdir(path))) ?? [];
}

/** The path as a program sees its working folder: without symbolic links. */
export async function physicalPath(path: string): Promise<string> {
  return (await unlessMissing(realpath(path))) ?? path;
}

export async function firstExisting(paths: readonly string[]): Promise<string | null> {
  for (const path of paths) {
    if (await unlessMissing(stat(path))) return path;
  }
  return null;
}

/** The file written last, of those that exist. */
export async function lastWritten(paths: readonly string[]): Promise<string | null> {
  const files = await Promise.all(paths.map(async (path) => ({ path, file: await unlessMissing(stat(path)) })));
  const dated = files.flatMap(({ path, file }) => (file ? { path, at: file.mtimeMs } : []));
  return dated.sort((a, b) => b.at - a.at)[0]?.path ?? null;
}

/** Looks for `parts` inside each folder of `parent`. */
export async function findInFolders(parent: string, ...parts: string[]): Promise<string | null> {
  return firstExisting((await listFolder(parent)).map((folder) => join(parent, folder, ...parts)));
}
