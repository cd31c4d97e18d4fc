import { execFileSync } from 'node:child_process';
import {
  closeSync,
  cpSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeSync,
} from 'node:fs';

const PAGE = 4096;

/** Moves a folder onto a small disk of its own. */
export function mountSmallDisk(folder: string): void {
  mkdirSync(folder, { recursive: true });
  renameSync(folder, `${folder}.before`);
  mkdirSync(folder);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=192m,mode=700', 'tmpfs', folder]);
  cpSync(`${folder}.before`, folder, { recursive: true });
}

/** Runs `work` while the file `filler` takes up all of its disk but `freePages`. */
export async function withFullDisk<T>(filler: string, freePages: number, work: () => Promise<T>): Promise<T> {
  const file = openSync(filler, 'w');
  try {
    for (const block = Buffer.alloc(2 ** 20); ; ) writeSync(file, block);
  } catch {
    ftruncateSync(file, Math.max(0, fstatSync(file).size - freePages * PAGE));
    return await work();
  } finally {
    closeSync(file);
    rmSync(filler);
  }
}
