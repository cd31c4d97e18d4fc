import { readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { orNull } from '../system/errors.ts';
import { readIfExists, realPath } from '../system/files.ts';
import { type ProcessInfo, processTable, USES_PS } from '../system/process-table.ts';
import { signal } from '../system/run.ts';
import { ENTRY } from '../system/shim.ts';

/** In /proc/locks, a pid and an inode. SQLite's write lock is on byte 120 of the file `-shm`. */
const WRITE_LOCK = /^\d+: POSIX +\w+ +WRITE +(\d+) +\w+:\w+:(\d+) 120 /gm;

export const UNLOCK = 'Continue or end that process, or close the file in it.';

export function describeLock(path: string): string {
  const holder = findLockHolder(path);
  const name = holder && basename(processTable.executable(holder.pid) ?? 'process');
  const who = holder ? `${name} (pid ${holder.pid}${holder.suspended ? ', stopped' : ''})` : 'another process';
  return `${who} keeps the store ${path} locked`;
}

/** The process that has the write lock of the SQLite store at `path`. Only Linux tells, and only of one's own processes. */
function findLockHolder(path: string): ProcessInfo | null {
  if (USES_PS) return null;
  return orNull(() => {
    const file = realPath(`${path}-shm`);
    const inode = String(statSync(file, { bigint: true }).ino);
    const locks = [...(readIfExists('/proc/locks') ?? '').matchAll(WRITE_LOCK)];
    // A file on another disk can have the same inode.
    const lock = locks.find(([, pid, locked]) => locked === inode && hasOpen(Number(pid), file));
    return lock ? processTable.one(Number(lock[1])) : null;
  });
}

/**
 * If one of this user's drover commands was stopped in mid-write, lets it finish that write. It is sent Ctrl-Z's signal
 * too, which it puts off until it has let go of the lock. Any other program is left alone.
 */
export function continueLockHolder(path: string): void {
  const holder = findLockHolder(path);
  if (!holder?.suspended || !orNull(() => isOwnCommand(holder))) return;
  signal(holder.pid, 'SIGCONT');
  signal(holder.pid, 'SIGTSTP');
}

function hasOpen(pid: number, file: string): boolean {
  const folder = `/proc/${pid}/fd`;
  return (orNull(() => readdirSync(folder)) ?? []).some((fd) => orNull(() => readlinkSync(`${folder}/${fd}`)) === file);
}

function isOwnCommand({ pid }: ProcessInfo): boolean {
  const script = processTable.argv(pid).find((word, index) => index > 0 && !word.startsWith('-'));
  if (script === undefined || statSync(`/proc/${pid}`).uid !== process.getuid?.()) return false;
  return realPath(resolve(processTable.cwd(pid) ?? '/', script)) === realPath(ENTRY);
}
