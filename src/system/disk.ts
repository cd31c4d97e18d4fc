import { accessSync, constants, statfsSync } from 'node:fs';
import { messageOf, Outage } from './errors.ts';

/** With less room than this, or than this share of a tiny disk, a program cannot be expected to start. */
const LEAST_ROOM = { bytes: 2 ** 20, share: 0.02 };

/** git often leaves the system's own words out: for the index, a file that it checks out, and a ref. */
const GIT_NO_ROOM = /Out of diskspace|unable to write (new.index file|index file|file )|couldn't write '/i;

/** Whether a write failed for want of room, in the words of Node, SQLite or a program such as git. */
export function isOutOfRoom(error: unknown): boolean {
  const said = messageOf(error);
  return (
    /ENOSPC|EDQUOT|no space left on device|disk quota exceeded|database or disk is full/i.test(said) ||
    GIT_NO_ROOM.test(said)
  );
}

/** Whether a step failed only for an outage or a full disk. That says nothing about the work, so it is tried again. */
export function isPassing(error: unknown): boolean {
  return error instanceof Outage || isOutOfRoom(error);
}

/** Whether the disk that holds this folder has no room, or no inodes, left. False if it cannot be written to anyway. */
export function isOnFullDisk(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    const { bsize, blocks, bfree, bavail, files, ffree } = statfsSync(folder);
    // Some blocks are kept for root.
    const room = (process.getuid?.() === 0 ? bfree : bavail) * bsize;
    return room < Math.min(LEAST_ROOM.bytes, blocks * bsize * LEAST_ROOM.share) || (files > 0 && ffree === 0);
  } catch {
    return false;
  }
}
