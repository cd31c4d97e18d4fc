import { readlinkSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { isInside, realPath } from '../files.ts';
import { escapeRegExp } from '../text.ts';

// A workspace must run its own code. This folder turns whatever leads into the owner's checkout to the workspace.

/** A workspace at `root`, which is a copy of the owner's checkout at `repo`. */
export interface Copy {
  root: string;
  repo: string;
}

const IN_PATH = /[^\s:;,'"`=()<>|&]/.source;

/** A folder outside the workspace, for what it has in the place of the owner's environments. Its worker can write there. */
export function layerOf(root: string): string {
  return join(`${dirname(root)}-env`, basename(root));
}

/** The workspace's counterpart of a path that leads into the checkout, also through links; otherwise null. */
export function counterpart({ root, repo }: Copy, path: string): string | null {
  const found = [resolve(path), realPath(path)].find((each) => isInside(repo, each));
  // The folder of a team that was taken over is in the checkout, and reached through a link.
  if (found === undefined || isInside(realPath(layerOf(root)), realPath(path))) return null;
  // drover's home may itself be in the checkout. The folder that holds it is no part of the project.
  if (isInside(repo, root) && isInside(join(repo, relative(repo, root).split(sep)[0] ?? ''), found)) return null;
  return join(root, relative(repo, found));
}

/** The text with each path into the checkout replaced by its counterpart. `home` is what `~` and `$HOME` stand for. */
export function movePaths(copy: Copy, text: string, home?: string): string {
  // The checkout is looked for by name first, since its path may hold spaces.
  const path = `(~|\\$HOME|\\$\\{HOME\\})?((?:/{0,3}${escapeRegExp(copy.repo)}|/)${IN_PATH}*)`;
  const pattern = new RegExp(`(?<=^|[\\s:;,'"\`=(<>|&@]|\\s-[A-Za-z]|^-[A-Za-z])${path}`, 'g');
  return text.replace(pattern, (whole: string, inHome: string | undefined, rest: string): string => {
    if (inHome && !home) return whole;
    // In an address such as sqlite:////checkout/app.db, the slashes before the path must stay.
    const slashes = /^\/*(?=\/)/.exec(rest)?.[0] ?? '';
    const moved = counterpart(copy, `${inHome ? home : ''}${rest.slice(slashes.length)}`);
    return moved === null ? whole : `${slashes}${moved}${rest.endsWith('/') ? '/' : ''}`;
  });
}

/** Where the symbolic link at `link` points, as an absolute path. */
export function linkTarget(link: string): string {
  return resolve(realPath(dirname(link)), readlinkSync(link));
}
