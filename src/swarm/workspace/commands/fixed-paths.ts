import { lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Team } from '../../../store/schema.ts';
import { isInside } from '../../../system/files.ts';
import { git, tryGit } from '../../../system/git.ts';
import { escapeRegExp, listSome } from '../../../system/text.ts';

const SEARCH_MS = 10_000;

/** A committed file or link that names the checkout cannot be changed for a workspace, so the owner is told of it. */
export async function warnOfFixedPaths({ repo, baseCommit }: Team): Promise<string[]> {
  const pattern = `(^|[^[:alnum:]_.-])${escapeRegExp(repo)}([^[:alnum:]_.-]|$)`;
  const search = ['grep', '-IlzE', '-e', pattern, baseCommit, '--', ':!*.md', ':!*.jsonl'];
  const [found, tree] = await Promise.all([
    tryGit(repo, search, { timeoutMs: SEARCH_MS }),
    git(repo, ['ls-tree', '-rz', baseCommit]),
  ]);
  const files = found.stdout.split('\0').flatMap((entry) => entry.slice(baseCommit.length + 1) || []);
  // git grep does not look at links.
  const links = tree.split('\0').flatMap((entry) => /^120000 .*?\t(.*)/s.exec(entry)?.[1] ?? []);
  const all = [...files, ...links.filter((link) => isInside(repo, targetOf(join(repo, link))))];
  if (all.length === 0) return [];
  return [
    `These committed files name ${repo}, so through them verify may test your code and not the workers': ${listSome(all)}`,
  ];
}

function targetOf(link: string): string {
  return lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(link) : '';
}
