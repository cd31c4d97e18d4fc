import { waitFor } from '../system/clock.ts';
import { readLockNote } from '../system/lock-note.ts';
import { storePath } from './open-sqlite.ts';
import type { Db } from './schema.ts';
import { homeOf, isShared } from './sharing.ts';
import { tryLock } from './sqlite.ts';

/** Longer than drover's own writes take. */
const PATIENCE_MS = 500;

/** False while another process keeps the store locked. A command that is there to read then leaves out its writes. */
export async function takesWrites(db: Db): Promise<boolean> {
  if (isShared(db)) return true;
  const home = homeOf(db);
  if (readLockNote(home)) return false;
  const unlock = await waitFor(() => tryLock(storePath(home.dir)), PATIENCE_MS, 10);
  unlock?.();
  return unlock !== null;
}
