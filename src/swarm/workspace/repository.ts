import { join, relative } from 'node:path';
import type { Team, TeamSettings } from '../../store/schema.ts';
import { DroverError } from '../../system/errors.ts';
import { realPath } from '../../system/files.ts';
import { currentBranch, git, resolveCommit, tryGit, uncommittedFiles } from '../../system/git.ts';
import { findSetupFolder } from '../../system/project.ts';
import { shellQuote } from '../../system/shell.ts';

/** The checkout that `dir` is in, and the branch and commit that a team would start from there. */
export async function inspectRepository(dir: string): Promise<Pick<Team, 'repo' | 'baseBranch' | 'baseCommit'>> {
  const top = await tryGit(dir, ['rev-parse', '--show-toplevel']);
  if (top.status !== 0) {
    const hint = top.stderr.includes('not a git repository')
      ? 'Run this inside one, or name one with --cwd.'
      : top.stderr.trim();
    throw new DroverError('usage', `${dir} is not a git repository.`, hint);
  }
  const repo = top.stdout.replace(/\n$/, '');
  const baseCommit = await resolveCommit(repo, 'HEAD');
  if (baseCommit === null)
    throw new DroverError(
      'usage',
      `${repo} has no commit to start from.`,
      'Make one: git commit --allow-empty -m "Start"',
    );
  return { repo, baseBranch: await currentBranch(repo), baseCommit };
}

/**
 * The folders of a team that is created in `dir`; undefined at the top of the repository. A set-up command that is
 * `detected` runs where its lockfile is, which for a package of a workspace is further up.
 */
export async function findFolders(
  dir: string,
  { repo, baseCommit }: Pick<Team, 'repo' | 'baseCommit'>,
  detected: boolean,
): Promise<TeamSettings['folders']> {
  const work = (await git(dir, ['rev-parse', '--show-prefix'])).replace(/\/$/, '');
  if (work === '') return undefined;
  if (!(await hasFolder(repo, baseCommit, work))) {
    throw new DroverError(
      'usage',
      `nothing in ${join(repo, work)} is committed, so a workspace would have no such folder.`,
      `Commit it, or work on the whole repository with --cwd ${shellQuote(repo)}`,
    );
  }
  const upwards = work.split('/').map((_, index, parts) => parts.slice(0, parts.length - index).join('/'));
  const locked = detected ? findSetupFolder(repo, [...upwards, '']) : undefined;
  return { work, setup: locked ?? work };
}

export async function hasFolder(repo: string, commit: string, folder: string): Promise<boolean> {
  return (await tryGit(repo, ['cat-file', '-t', `${commit}:${folder}`])).stdout.trim() === 'tree';
}

const TOOL_FOLDER = /(^|\/)(\.?backlog|\.taskmaster)\/$/;

/** The checkout's uncommitted files, except those that only drover reads, which it does from the checkout. */
export async function uncommittedWork({ repo, source }: Team): Promise<string[]> {
  const plan = 'file' in source ? relative(realPath(repo), realPath(source.file)) : null;
  // git names only the top of a folder that is wholly new.
  const isPlan = (path: string): boolean =>
    path === plan || path.startsWith(`${plan}/`) || (TOOL_FOLDER.test(path) && plan?.startsWith(path) === true);
  return (await uncommittedFiles(repo)).filter((path) => path !== '.worktreeinclude' && !isPlan(path));
}
