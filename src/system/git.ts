import { neutralEnv } from './environment.ts';
import { DroverError } from './errors.ts';
import { type RunResult, run } from './run.ts';

export interface GitOptions {
  env?: Record<string, string>;
  input?: string;
  timeoutMs?: number;
}

/** Set when drover is called from a git hook, and they would point every command at that repository. */
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

/** A hook or a filter can hang any command, and with it a whole night. */
const TIMEOUT_MS = 30 * 60_000;

/** Runs git in `dir` and returns its output without the final newline. Any status but 0 throws. */
export async function git(dir: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
  const result = await tryGit(dir, args, options);
  if (result.status !== 0) throw gitError(args, result);
  return result.stdout.replace(/\n$/, '');
}

export function tryGit(dir: string, args: readonly string[], options: GitOptions = {}): Promise<RunResult> {
  const inherited = Object.entries(neutralEnv()).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
  // Without optional locks, drover's own `git status` never takes index.lock from a worker.
  const env = { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0', ...options.env };
  return run('git', ['-C', dir, '-c', 'core.quotePath=false', ...args], {
    timeoutMs: TIMEOUT_MS,
    ...options,
    env,
    cwd: '/',
  });
}

export function gitError(args: readonly string[], result: RunResult): DroverError {
  const said = (result.stderr || result.stdout).trim() || `status ${result.status}`;
  const cause = result.timedOut ? 'it took too long, and was ended' : said;
  return new DroverError('failed', `git ${args[0]} failed: ${cause}`);
}

/** The commit that `ref` names; null when there is none. */
export async function resolveCommit(dir: string, ref: string): Promise<string | null> {
  const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`];
  const result = await tryGit(dir, args);
  if (result.status !== 0 && result.status !== 1) throw gitError(args, result);
  return result.stdout.trim() || null;
}

export async function contains(dir: string, commit: string, ancestor: string): Promise<boolean> {
  const args = ['merge-base', '--is-ancestor', ancestor, commit];
  const result = await tryGit(dir, args);
  if (result.status !== 0 && result.status !== 1) throw gitError(args, result);
  return result.status === 0;
}

/** Null on a detached HEAD. */
export async function currentBranch(dir: string): Promise<string | null> {
  return (await git(dir, ['branch', '--show-current'])) || null;
}

/** The branch's own remote, else `origin`, else the only one. */
export async function remoteOf(repo: string, branch: string | null = null): Promise<string | null> {
  const remotes = (await git(repo, ['remote'])).split('\n').filter(Boolean);
  const tracked = branch === null ? '' : (await tryGit(repo, ['config', `branch.${branch}.remote`])).stdout.trim();
  const only = remotes.length === 1 ? remotes : [];
  return [tracked, 'origin', ...only].find((name) => remotes.includes(name)) ?? null;
}

/** Edited, staged and untracked files, without the ignored ones. */
export async function uncommittedFiles(dir: string): Promise<string[]> {
  const entries = await git(dir, ['status', '--porcelain', '-z', '--no-renames', '--untracked-files=normal']);
  return entries.split('\0').flatMap((entry) => entry.slice(3) || []);
}

/** The folders that a commit in `dir` writes to; none when it is in no repository. */
export async function gitDirs(dir: string): Promise<string[]> {
  const args = ['rev-parse', '--path-format=absolute', '--git-common-dir', '--git-dir'];
  const result = await tryGit(dir, args).catch(() => null);
  return result?.status === 0 ? [...new Set(result.stdout.split('\n').filter(Boolean))] : [];
}
