import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { digestFile } from '../../system/digest.ts';
import { DroverError } from '../../system/errors.ts';
import { type Enclosed, type GitOptions, git, gitDirs, runAt, tryGit } from '../../system/git.ts';

// git-lfs looks for an object beside those that a clone borrows, so every clone reads the owner's store by itself.

/** Copies to the owner's store the LFS objects that only this clone has. */
export async function copyLfsObjects(repo: string, place: Enclosed): Promise<void> {
  const listing = await runAt(place, 'find .git/lfs/objects -type f');
  const objects = [...listing.stdout.matchAll(/^\.git\/(lfs\/objects\/[0-9a-f]{2}\/[0-9a-f]{2}\/([0-9a-f]{64}))$/gm)];
  if (objects.length === 0) return;
  const [common = ''] = await gitDirs(repo);
  for (const [, path = '', id] of objects) {
    const target = join(common, path);
    if (existsSync(target) || !path.startsWith(`lfs/objects/${id?.slice(0, 2)}/${id?.slice(2, 4)}/`)) continue;
    const draft = join(common, 'lfs/tmp', `drover-${randomUUID()}`);
    for (const folder of [dirname(target), dirname(draft)]) mkdirSync(folder, { recursive: true });
    try {
      const copied = await runAt(place, 'cat ".git/$0"', [path], draft);
      if (copied.status !== 0) throw new DroverError('failed', `an LFS object could not be copied: ${copied.stderr}`);
      // An object is named by its content, and the owner's store must hold nothing else under that name.
      if ((await digestFile(draft)) === id) renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

/** Moves the LFS objects of `commit` to or from a remote, if it has any. */
export async function transferLfs(
  repo: string,
  verb: 'push' | 'fetch',
  remote: string,
  commit: string,
  options: GitOptions,
): Promise<void> {
  const found = await tryGit(repo, ['grep', '--quiet', 'filter=lfs', commit, '--', ':(glob)**/.gitattributes']);
  if (found.status === 0) await git(repo, ['lfs', verb, remote, commit], options);
}
