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
import { delimiter, dirname, isAbsolute, join, relative } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { findProgram } from '../environment.ts';
import { entriesOf, isInside } from '../files.ts';
import { type Copy, counterpart, layerOf, linkTarget, movePaths } from './paths.ts';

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

/**
 * `npm link` leaves links into the checkout on PATH, and among the global modules that NODE_PATH may name. This gives a
 * new layer links of the same names to the workspace, which are found first.
 */
export function shadowGlobalLinks(copy: Copy, env: Record<string, string>): void {
  const shadow = (variable: string, own: string, isFound: (name: string, link: string) => boolean): void => {
    const folders = (env[variable] ?? '')
      .split(delimiter)
      .filter((each) => isAbsolute(each) && !isInside(copy.repo, each));
    const links = folders.flatMap((folder) =>
      linksIntoCheckout(copy, folder).filter(([name]) => isFound(name, join(folder, name))),
    );
    for (const [name, target] of new Map(links.reverse())) {
      mkdirSync(join(layerOf(copy.root), own, name, '..'), { recursive: true });
      symlinkSync(target, join(layerOf(copy.root), own, name));
    }
  };
  shadow('PATH', 'bin', (name, link) => findProgram(name, env.PATH, '/') === link);
  shadow('NODE_PATH', 'node_modules', () => true);
}

/** The links in a folder, or in an `@scope` of it, that lead into the checkout: each name, and where it should lead. */
export function linksIntoCheckout(copy: Copy, folder: string): [name: string, target: string][] {
  return entriesOf(folder).flatMap((entry): [string, string][] => {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name))
      return linksIntoCheckout(copy, path).map(([name, target]) => [join(entry.name, name), target]);
    const moved = entry.isSymbolicLink() ? counterpart(copy, linkTarget(path)) : null;
    return moved === null ? [] : [[entry.name, moved]];
  });
}
