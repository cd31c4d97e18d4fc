import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  rmdirSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { DroverError, messageOf } from '../system/errors.ts';
import { isDirectory, writeWhole } from '../system/files.ts';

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
export function removeUserFile(path: string): void {
  rmSync(path, { force: true });
  try {
    rmdirSync(dirname(path));
  } catch {
    // It holds something else.
  }
}
