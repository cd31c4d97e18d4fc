import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { identify } from '../../system/processes.ts';
import type { Environment } from '../provider.ts';
import { listFolder } from '../shared/files.ts';
import { sessionFolder } from './records.ts';

/**
 * Until a killed Copilot has been reaped, its lock counts and a relaunch stops at "Session in use".
 * The lock of a live process stays, and so does the dialog, which is then true.
 */
export async function removeStaleLocks(env: Environment, id: string): Promise<void> {
  const folder = sessionFolder(env, id);
  for (const name of await listFolder(folder)) {
    const pid = /^inuse\.(\d+)\.(lock|hold)$/.exec(name)?.[1];
    if (pid && identify(Number(pid)) === null) await rm(join(folder, name), { force: true });
  }
}
