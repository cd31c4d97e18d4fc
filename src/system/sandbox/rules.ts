import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isInside, makeFolder, writeWhole } from '../files.ts';

/**
 * What a sandbox may do with a path and all below it. With no rule, a path can be read and not written. The rule for
 * the longest path holds, and of two for one path the later. A rule for a path that does not exist does nothing.
 */
export type Rule =
  /** `read` shows what is hidden, and takes no right away. */
  | { access: 'read' | 'write' | 'hide'; path: string; placeholder?: Placeholder }
  /** Shows the folder with the entries that it has now, so that a secret which is put there later is not seen. */
  | { access: 'list'; path: string }
  /** Takes the right to write away, and shows nothing that is hidden. */
  | { access: 'protect'; path: string; placeholder?: Placeholder }
  /** Shows `from` in the place of `path`. Only Linux can: elsewhere the path is left as it is, and is read-only. */
  | { access: 'read' | 'write'; path: string; from: string };

/** What a missing path is first made as, so that its rule can hold. */
type Placeholder = 'folder' | { text: string };

/** A rule that changes something, for a path with no symbolic link in it. A `link` is made where a real one is hidden. */
export interface Mount {
  access: 'read' | 'write' | 'hide' | 'list' | 'link';
  path: string;
  from?: string;
}

/** The rules as they apply to the files that exist now, outermost first. It makes the placeholders. */
export function resolveRules(rules: readonly Rule[]): Mount[] {
  const writable = rules.filter(({ access }) => access === 'write').map(({ path }) => path);
  const steps = rules.flatMap((rule): (Rule | Mount)[] => {
    const path = resolve(rule.path);
    if ('placeholder' in rule && rule.placeholder && !existsSync(path)) makePlaceholder(path, rule.placeholder);
    if ('from' in rule) return existsSync(rule.from) ? [{ ...rule, path: realPath(path) }] : [];
    if (!existsSync(path)) return [];
    const real = realpathSync(path);
    if (real === path || rule.access === 'hide' || rule.access === 'protect') return [{ ...rule, path: real }];
    // A link that a sandbox could have made itself must open nothing to the next one.
    const planted = (folder: string): boolean =>
      folder !== path && folder !== '/tmp' && isInside(folder, path) && !isInside(realPath(folder), real);
    if (writable.some(planted)) return [];
    return [
      { ...rule, path: real },
      { access: 'link', path, from: real },
    ];
  });

  const mounts: Mount[] = [];
  for (const step of steps.sort((a, b) => a.path.length - b.path.length)) {
    const around = mounts.findLast(({ path }) => isInside(path, step.path));
    const covered = around?.access === 'hide' || (around?.from !== undefined && around.access !== 'link');
    const open = around?.access === 'write' && !covered;
    const { access, path } = step;
    if (access === 'protect') {
      if (open) mounts.push({ access: 'read', path });
    } else if (access === 'link' || (access === 'read' && !('from' in step))) {
      if (covered) mounts.push({ ...step, access });
    } else if (access === 'hide' ? !covered : access !== 'list' || !open) mounts.push({ ...step, access });
  }
  return mounts;
}

/** The path without symbolic links, as far as it exists. */
function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(realPath(dirname(path)), path.slice(dirname(path).length + 1));
}

function makePlaceholder(path: string, placeholder: Placeholder): void {
  if (placeholder === 'folder') makeFolder(path, 0o700);
  else writeWhole(path, placeholder.text);
}
