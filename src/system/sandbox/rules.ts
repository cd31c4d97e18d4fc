import { existsSync, lstatSync, mkdirSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isDirectory, isInside, realPath, writeWhole } from '../files.ts';

/**
 * What a sandbox may do with a path and all below it. With no rule, a path can be read and not written. The rule for
 * the longest path holds, and of two for one path the later. A rule for a path that does not exist does nothing.
 */
export type Rule =
  /** `read` shows what is hidden, and takes no right away. */
  | { access: 'read' | 'write' | 'hide'; path: string; placeholder?: Placeholder }
  /** A file that need not exist, with the lock file that git replaces it by. Only macOS can allow just that. */
  | { access: 'write'; path: string; lockable: true }
  /** Shows the folder with the entries that it has now, so that a secret which is put there later is not seen. */
  | { access: 'list'; path: string }
  /** Takes the right to write away, and shows nothing that is hidden. */
  | { access: 'protect'; path: string; placeholder?: Placeholder }
  /** Protects a path that may be missing and can have no placeholder. On Linux, what appears there is moved away. */
  | { access: 'protect'; path: string; evenIfMissing: true }
  /** A login that is missing so far, and that the sandbox could not see come. When it does, the agent is restarted. */
  | { access: 'read'; path: string; awaited: true }
  /** Shows `from` in the place of `path`. Only Linux can: elsewhere the path is left as it is, and is read-only. */
  | { access: 'read' | 'write'; path: string; from: string; placeholder?: Placeholder }
  /** A symbolic link to `from`, in a folder that stands in for another. It shows nothing that is hidden. */
  | { access: 'link'; path: string; from: string };

/** What a missing path is first made as, so that its rule can hold. */
export type Placeholder = 'folder' | { text: string };

/** A rule that changes something, for a path with no symbolic link in it. A `link` is made where a real one is hidden. */
export interface Mount {
  access: 'read' | 'write' | 'hide' | 'list' | 'link';
  path: string;
  from?: string;
  lockable?: boolean;
  /** It stops doing its job if the real file is replaced. */
  fragile?: boolean;
}

/** The rules as they apply to the files that exist now, outermost first. It makes the placeholders. */
export function resolveRules(rules: readonly Rule[]): Mount[] {
  const writable = rules.filter(({ access }) => access === 'write').map(({ path }) => path);
  const steps = rules.flatMap((rule): (Rule | Mount)[] => {
    const path = resolve(rule.path);
    if ('placeholder' in rule && rule.placeholder)
      for (const each of 'from' in rule ? [path, rule.from] : [path]) makePlaceholder(each, rule.placeholder);
    if (rule.access === 'link') return [{ ...rule, path: join(realPath(dirname(path)), basename(path)) }];
    if ('from' in rule) return existsSync(rule.from) ? [{ ...rule, path: realPath(path) }] : [];
    if ('lockable' in rule) return [{ ...rule, path: realPath(path) }];
    if (!existsSync(path))
      return 'evenIfMissing' in rule && process.platform === 'darwin' ? [{ ...rule, path: realPath(path) }] : [];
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
  for (const step of steps.sort((a, b) => a.path.length - b.path.length)) mounts.push(...mountsFor(step, mounts));
  return mounts;
}

/** Whether the real file at this path can be changed from inside. */
export function isWritable(mounts: readonly Mount[], path: string): boolean {
  const around = nearest(mounts, realPath(path));
  return around?.access === 'write' && around.from === undefined;
}

function nearest(mounts: readonly Mount[], path: string): Mount | undefined {
  return mounts.findLast((mount) => isInside(mount.path, path));
}

/** What one rule adds to the mounts that are further out. */
function mountsFor(step: Rule | Mount, outer: readonly Mount[]): Mount[] {
  const { access, path } = step;
  const around = nearest(outer, path);
  const covered = around?.access === 'hide' || (around?.from !== undefined && around.access !== 'link');
  const open = around?.access === 'write' && !covered;
  const onRealFile = !covered && !(around?.access === 'list' && around.path === dirname(path));
  if (access === 'link') return covered ? [{ ...step, access }] : [];
  if (access === 'list') return open ? [] : [{ access, path }];
  if ('from' in step && access !== 'protect') return [{ ...step, access, fragile: onRealFile }];
  if (access === 'read') return covered ? [{ access, path }] : [];
  if (access === 'write') return [{ ...step, access, fragile: !isDirectory(path) }];
  if (access === 'hide' ? covered : !open) return [];
  // A folder on the way could be renamed, and another made in its place, unless it is a mount too.
  const onTheWay: Mount[] = [];
  for (let folder = dirname(path); open && folder.length > around.path.length; folder = dirname(folder))
    onTheWay.unshift({ access: 'write', path: folder });
  return [...onTheWay, { access: access === 'hide' ? access : 'read', path, fragile: onRealFile }];
}

function makePlaceholder(path: string, placeholder: Placeholder): void {
  if (lstatSync(path, { throwIfNoEntry: false })) return;
  if (placeholder === 'folder') mkdirSync(path, { recursive: true, mode: 0o700 });
  else writeWhole(path, placeholder.text);
}
