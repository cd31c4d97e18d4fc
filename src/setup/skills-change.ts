import { createHash } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import type { SkillFile } from '../providers/skills.ts';
import { DroverError, messageOf } from '../system/errors.ts';
import { isDirectory, readIfExists, writeWhole } from '../system/files.ts';

/** What the installer would do to one file. Nothing happens until `apply` is called. */
export interface Change {
  provider: string;
  path: string;
  /** `keep` leaves alone a file that is the user's. */
  action: 'create' | 'update' | 'remove' | 'unchanged' | 'keep';
  details: string[];
  apply?(): void;
}

export type FileChange = Omit<Change, 'provider'>;

/** The last line of a file that drover wrote. Its sum shows whether anyone has edited the file since. */
const STAMP = /\n[^\n]*Written by drover skills install \(([0-9a-f]{12})\)[^\n]*\n?$/;

/**
 * Applies what `plan` gives now, if that is what was `shown`. A person may take minutes to agree, and their programs
 * write the same settings file meanwhile.
 */
export function applyChanges(shown: readonly Change[], plan: () => Change[]): void {
  const changes = plan();
  if (JSON.stringify(changes) !== JSON.stringify(shown)) {
    throw new DroverError('refused', 'the files have changed since they were listed.', 'Run the command again.');
  }
  for (const { path, apply } of changes) {
    try {
      apply?.();
    } catch (error) {
      const hint = 'The files listed before it were changed. Mend that, and run the command again.';
      throw new DroverError('failed', `cannot change ${path}: ${messageOf(error)}`, hint);
    }
  }
}

/** A link to nothing reads as a missing file, but creating the file would replace the user's link. */
export function refuseBrokenLink(path: string): void {
  if (existsSync(path) || !isDirectory(dirname(path)) || !lstatSync(path, { throwIfNoEntry: false })) return;
  throw new DroverError(
    'usage',
    `${path} is a link to ${readlinkSync(path)}, which does not exist.`,
    'Mend or remove the link. Nothing was changed.',
  );
}

/** Replaces a file of the user's. A link to it, as dotfile managers make, and its mode stay as they are. */
export function writeUserFile(path: string, content: string): void {
  const exists = existsSync(path);
  const target = exists ? realpathSync(path) : path;
  const mode = exists ? statSync(target).mode & 0o777 : 0o644;
  mkdirSync(dirname(target), { recursive: true });
  writeWhole(target, content, mode);
  if (exists) chmodSync(target, mode);
}

/** Removes the file, and its folder if that is left empty. */
function removeUserFile(path: string): void {
  rmSync(path, { force: true });
  try {
    rmdirSync(dirname(path));
  } catch {
    // It holds something else.
  }
}

export function installFile({ path, content, comment }: SkillFile, force: boolean): FileChange {
  refuseBrokenLink(path);
  const stamped = `${content}\n${comment.join(`Written by drover skills install (${sumOf(content)})`)}\n`;
  const found = readSkill(path);
  const write = (): void => writeUserFile(path, stamped);
  if (found === stamped) return { path, action: 'unchanged', details: [] };
  if (found === null) return { path, action: 'create', details: [], apply: write };
  if (isUntouched(found)) return { path, action: 'update', details: [], apply: write };
  if (!force) return { path, action: 'keep', details: [whose(found)] };
  const backup = backupOf(path, backupCount(path) + 1);
  const apply = (): void => {
    renameSync(path, backup);
    write();
  };
  return { path, action: 'update', details: [`yours is kept as ${backup}`], apply };
}

export function uninstallFile({ path }: SkillFile): FileChange | null {
  const found = readSkill(path);
  if (found === null) return null;
  if (!isUntouched(found)) return { path, action: 'keep', details: [whose(found)] };
  const count = backupCount(path);
  if (count === 0) return { path, action: 'remove', details: [], apply: () => removeUserFile(path) };
  return {
    path,
    action: 'update',
    details: ['yours is put back'],
    apply: () => renameSync(backupOf(path, count), path),
  };
}

function readSkill(path: string): string | null {
  try {
    return readIfExists(path);
  } catch (error) {
    throw new DroverError('failed', `cannot read ${path}: ${messageOf(error)}`, 'Nothing was changed.');
  }
}

function isUntouched(text: string): boolean {
  const stamp = STAMP.exec(text);
  return stamp !== null && stamp[1] === sumOf(text.slice(0, stamp.index));
}

function whose(text: string): string {
  return text.includes('Written by drover') ? 'it has been edited' : 'drover did not write it';
}

function backupOf(path: string, number: number): string {
  return `${path}.before-drover${number === 1 ? '' : `.${number}`}`;
}

function backupCount(path: string): number {
  let count = 0;
  while (existsSync(backupOf(path, count + 1))) count++;
  return count;
}

function sumOf(content: string): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 12);
}
