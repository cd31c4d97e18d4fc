import type { Team } from '../store/schema.ts';
import { DroverError } from '../system/errors.ts';
import { currentBranch, resolveCommit, tryGit } from '../system/git.ts';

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
      `${repo} has no commit for the workers to start from.`,
      'Make one: git commit --allow-empty -m "Start"',
    );
  return { repo, baseBranch: await currentBranch(repo), baseCommit };
}
