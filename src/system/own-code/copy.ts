import {
  cpSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type Copy, counterpart, linkTarget, movePaths } from './paths.ts';

const MAX_TEXT_BYTES = 1024 * 1024;

/** Copies an ignored file or folder of the checkout into a workspace that has no files yet, so that none leads back. */
export async function copyIgnored(copy: Copy, file: string): Promise<void> {
  // There may be a whole node_modules to copy, and the watchdog has agents to look after meanwhile.
  await setImmediate();
  const [from, to] = [join(copy.repo, file), join(copy.root, file)];
  const stats = lstatSync(from, { throwIfNoEntry: false });
  if (!stats) return;
  mkdirSync(dirname(to), { recursive: true });
  if (stats.isDirectory()) for (const name of readdirSync(from)) await copyIgnored(copy, join(file, name));
  else if (stats.isSymbolicLink()) {
    const moved = counterpart(copy, linkTarget(from));
    symlinkSync(moved === null ? linkTarget(from) : relative(dirname(to), moved) || '.', to);
  } else if (stats.isFile()) {
    const text = stats.size <= MAX_TEXT_BYTES ? movedText(copy, from) : null;
    if (text === null) cpSync(from, to);
    else writeFileSync(to, text, { mode: stats.mode, flag: 'wx' });
    // What the owner built must look older than the workspace's sources, or make and Cargo would use it as it is.
    utimesSync(to, stats.atime, stats.mtime);
  }
}

/** Null for a file that is not UTF-8 text, or has no path to move. */
function movedText(copy: Copy, path: string): string | null {
  const bytes = readFileSync(path);
  // Looking at every path in a copied node_modules would take minutes.
  if (!bytes.includes(copy.repo) && !/(\/\.env[^/]*|\.env)$/.test(path)) return null;
  const text = bytes.toString();
  return bytes.includes(0) || !bytes.equals(Buffer.from(text)) ? null : movePaths(copy, text, homedir());
}
