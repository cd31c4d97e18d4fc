import { existsSync, lstatSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { isWritable, type Mount, type Rule } from '../../system/sandbox/rules.ts';

// A mount holds on to one file. If the owner replaces that file, the mount falls off, and with it the protection.

/** Notes the mounted files as they are now. The function that it returns says why the sandbox is out of date, if it is. */
export function watchMounts(rules: readonly Rule[], mounts: readonly Mount[]): () => string | undefined {
  const pinned = mounts.filter(({ fragile }) => fragile).map((mount) => ({ ...mount, was: identity(mount.path) }));
  const logins = rules.filter((rule) => 'awaited' in rule);
  return () => {
    const replaced = pinned.find(({ access, path, was }) => {
      const now = identity(path);
      return now !== was && (now !== null || access !== 'hide');
    });
    if (replaced) return `${replaced.path} was replaced, and its sandbox no longer covered it`;
    const login = logins.find(({ path }) => existsSync(path));
    return login && `there is now a login in ${login.path}, which its sandbox could not see`;
  };
}

/**
 * No mount can hold a symbolic link in place, such as one from a program's settings to the owner's dotfiles. The
 * function that this returns puts back each protected link that was replaced, and says where the replacement went.
 * It does the same for a path that must stay missing.
 */
export function watchLinks(rules: readonly Rule[], mounts: readonly Mount[]): () => string[] {
  const links = rules
    .filter(({ access, path }) => access === 'protect' && isWritable(mounts, dirname(path)))
    .map((rule) => ({ ...rule, target: targetOf(rule.path) }))
    .filter((rule) => rule.target !== null || ('evenIfMissing' in rule && identity(rule.path) === null));
  return () =>
    links.flatMap(({ path, target }) => {
      if ((target === null ? identity(path) : targetOf(path)) === target) return [];
      const aside = `${path}.replaced-${Date.now()}`;
      const replaced = identity(path) !== null;
      if (replaced) renameSync(path, aside);
      if (target === null) return `${path} appeared, which no sandbox may make, and has been moved to ${aside}`;
      symlinkSync(target, path);
      return `the link ${path} was ${replaced ? `replaced by what is now ${aside}` : 'removed'}, and has been put back`;
    });
}

function identity(path: string): string | null {
  const file = lstatSync(path, { throwIfNoEntry: false });
  return file ? `${file.dev} ${file.ino}` : null;
}

function targetOf(path: string): string | null {
  return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : null;
}
