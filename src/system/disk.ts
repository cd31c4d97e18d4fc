import { accessSync, constants, statfsSync } from 'node:fs';

/** With less room than this, or than this share of a tiny disk, a program cannot be expected to start. */
const LEAST_ROOM = { bytes: 2 ** 20, share: 0.02 };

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
