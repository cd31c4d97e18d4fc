import { readFileSync, statSync } from 'node:fs';
import { orNull } from '../../../system/errors.ts';
import { isInside, realPath } from '../../../system/files.ts';

/** Reads a file that the project's code could have put there. Null for a link that leads out of `folder`, or a pipe. */
export function readInside(folder: string, path: string): string | null {
  return orNull(() =>
    isInside(realPath(folder), realPath(path)) && statSync(path).isFile() ? readFileSync(path, 'utf8') : null,
  );
}
