import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LAUNCH_MARK } from '../../../system/environment.ts';
import { nullOn } from '../../../system/errors.ts';
import { readIfExists, removeFolder, writeWhole } from '../../../system/files.ts';
import { git } from '../../../system/git.ts';
import { identify } from '../../../system/processes.ts';

// A move of the owner's branch is written down before it starts, in a folder in the repository's git folder. That is
// named after the process that has it in hand, so a later one can tell which were cut short.

export interface Move {
  id: string;
  dir: string;
  team: string;
  repo: string;
  branch: string;
  /** Empty if this clone has no such branch yet. */
  from: string;
  to: string;
  /** Where the branch is checked out, if anywhere. */
  checkout: Checkout | null;
  /** Whether the owner's hooks run. */
  hooks: boolean;
}

export interface Checkout {
  path: string;
  gitDir: string;
}

const PREFIX = 'drover-merge-';

export async function beginMove(intent: Omit<Move, 'id' | 'dir'>): Promise<Move> {
  const id = randomUUID();
  const dir = join(await commonDir(intent.repo), `${PREFIX}${holder(process.pid)}${id}`);
  try {
    mkdirSync(dir, { recursive: true });
    writeWhole(join(dir, 'intent.json'), JSON.stringify({ ...intent, id }));
  } catch (error) {
    await removeFolder(dir);
    throw error;
  }
  return { ...intent, id, dir };
}

/** Takes over the moves of any team whose process has ended. */
export async function claimMoves(repo: string): Promise<Move[]> {
  const common = await commonDir(repo);
  return readdirSync(common).flatMap((name) => {
    const [, held, pid, id] = new RegExp(`^${PREFIX}((\\d+)-\\w+-)(.+)$`).exec(name) ?? [];
    if (held === undefined || held === holder(Number(pid))) return [];
    const dir = join(common, `${PREFIX}${holder(process.pid)}${id}`);
    // It is gone if another process was quicker.
    if (nullOn(['ENOENT'], () => renameSync(join(common, name), dir)) === null) return [];
    const intent = readIfExists(join(dir, 'intent.json'));
    if (intent) return { ...JSON.parse(intent), repo, dir };
    rmSync(dir, { recursive: true, force: true });
    return [];
  });
}

export async function endMove(move: Move): Promise<void> {
  // First, since it is not true once some of the files are gone.
  rmSync(swapsPath(move), { force: true });
  await removeFolder(filesDir(move));
  await removeFolder(move.dir);
}

/** Lists the files that are to be swapped. It exists from just before the first is touched. */
export function swapsPath({ dir }: Move): string {
  return join(dir, 'swaps.json');
}

/** Holds the checkout's new and old files. They are renamed, so it must be on the checkout's file system. */
export function filesDir({ checkout, dir, id }: Move): string {
  return checkout && checkout.path !== dirname(dirname(dir))
    ? join(checkout.path, `.${PREFIX}${id}`)
    : join(dir, 'files');
}

/** For each git that writes, since one outlives a drover that is killed. */
export function markOf({ id }: Move): Record<typeof LAUNCH_MARK, string> {
  return { [LAUNCH_MARK]: `merge/${id}` };
}

function commonDir(repo: string): Promise<string> {
  return git(repo, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
}

function holder(pid: number): string {
  const start = identify(pid)?.start ?? 'ended';
  return `${pid}-${createHash('sha256').update(start).digest('hex').slice(0, 8)}-`;
}
