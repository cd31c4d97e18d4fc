import { accessSync, constants, lstatSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { orNull } from './errors.ts';
import { entriesOf } from './files.ts';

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

/** The room that deleting these would free. No link is followed, and a file with a hard link elsewhere frees none. */
export function sizeOnDisk(...paths: string[]): number {
  const linksSeen = new Map<number, number>();
  const measure = (path: string): number => {
    const stats = orNull(() => lstatSync(path));
    if (!stats) return 0;
    const own = stats.blocks * 512;
    if (stats.isDirectory()) return entriesOf(path).reduce((sum, { name }) => sum + measure(join(path, name)), own);
    const seen = (linksSeen.get(stats.ino) ?? 0) + 1;
    if (stats.nlink > 1) linksSeen.set(stats.ino, seen);
    return seen === stats.nlink ? own : 0;
  };
  return paths.reduce((sum, path) => sum + measure(path), 0);
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
