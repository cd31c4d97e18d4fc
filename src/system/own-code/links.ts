import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { findProgram } from '../environment.ts';
import { entriesOf, isInside } from '../files.ts';
import { type Copy, counterpart, layerOf, linkTarget } from './paths.ts';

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
