import { dirname } from 'node:path';
import { findProgram, neutralEnv } from './environment.ts';
import { DroverError } from './errors.ts';
import { type RunOptions, type RunResult, run } from './run.ts';
import { type Enclosure, startEnclosed } from './sandbox/enclose.ts';
import { shellLine } from './shell.ts';

/** A folder whose git config and hooks are not to be trusted, with the sandbox, if any, that git must run in there. */
export interface Enclosed {
  dir: string;
  enclosure: Pick<Enclosure, 'prefix' | 'env'> | null;
  /** It is the top of its repository. Should its `.git` be gone, git must not take one that lies around it. */
  top?: boolean;
}

export type GitPlace = string | Enclosed;

export type GitOptions = Pick<RunOptions, 'env' | 'input' | 'timeoutMs'>;

/** Set when drover is called from a git hook, and they would point every command at that repository. */
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];
/** With these drover keeps its own refs. They run no hook, since a project's hooks may be files that a worker wrote. */
const BOOKKEEPING = ['update-ref', 'fetch'];

/** The sending side of a fetch, for commits that no ref may name. */
const UPLOAD_PACK = ['git', '-c', 'uploadpack.allowAnySHA1InWant=true', 'upload-pack'];

/** A hook or a filter can hang any command, and with it a whole night. */
const TIMEOUT_MS = 30 * 60_000;

/** Runs git in `dir` and returns its output without the final newline. Any status but 0 throws. */
export async function git(dir: GitPlace, args: readonly string[], options: GitOptions = {}): Promise<string> {
  return outputOf(args, await tryGit(dir, args, options));
}

/** `git` for a command that prints a list: one entry a line or, with `-z`, each ended by a zero byte. */
export async function gitList(dir: GitPlace, args: readonly string[], options: GitOptions = {}): Promise<string[]> {
  const separator = args.find((arg) => arg === '-z' || arg === '--') === '-z' ? '\0' : '\n';
  return (await git(dir, args, options)).split(separator).filter(Boolean);
}

/** `git rev-list`, for any number of revisions. */
export function listCommits(repo: string, revisions: readonly string[], ...flags: string[]): Promise<string[]> {
  return gitList(repo, ['rev-list', ...flags, '--stdin'], { input: revisions.join('\n') });
}

/** What `git status` lists with these flags. `state` is its two letters, such as `??` or ` M`. */
export async function gitStatus(dir: GitPlace, ...flags: string[]): Promise<{ state: string; path: string }[]> {
  const entries = await gitList(dir, ['status', '--porcelain', '-z', '--no-renames', ...flags]);
  return entries.map((entry) => ({ state: entry.slice(0, 2), path: entry.slice(3) }));
}

export function tryGit(place: GitPlace, args: readonly string[], options: GitOptions = {}): Promise<RunResult> {
  // A sandbox's PATH may lead to a `git` of the worker's own.
  const program = (typeof place !== 'string' && findProgram('git', process.env.PATH, '/')) || 'git';
  const hooks = BOOKKEEPING.includes(args[0] ?? '') ? NO_HOOKS : [];
  return runEnclosed(place, (dir) => [program, '-C', dir, '-c', 'core.quotePath=false', ...hooks, ...args], options);
}

/**
 * Runs a shell script wherever git would run, with `args` as `$0`, `$1` and so on. `output` is a file outside the
 * sandbox that takes what it prints.
 */
export function runAt(
  place: Enclosed,
  script: string,
  args: readonly string[] = [],
  output?: string,
  options: GitOptions = {},
): Promise<RunResult> {
  const redirect = output === undefined ? [] : ['/bin/sh', '-c', 'exec "$@" > "$0"', output];
  const command = (dir: string): string[] => ['/bin/sh', '-c', `cd ${shellLine([dir])} || exit\n${script}`, ...args];
  return runEnclosed(place, command, options, redirect);
}

/** `runAt` for a script of git commands, with `args` from `$1` on. As with `git`, any status but 0 throws. */
export async function runScript(
  place: Enclosed,
  script: string,
  args: readonly string[] = [],
  options: GitOptions = {},
): Promise<string> {
  return outputOf([`in ${place.dir}`], await runAt(place, script, ['sh', ...args], undefined, options));
}

export function withoutRepository(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)));
}

function runEnclosed(
  place: GitPlace,
  command: (dir: string) => string[],
  options: GitOptions,
  outside: readonly string[] = [],
): Promise<RunResult> {
  const { dir, enclosure, top }: Enclosed = typeof place === 'string' ? { dir: place, enclosure: null } : place;
  const env = {
    ...withoutRepository(enclosure?.env ?? neutralEnv()),
    // Without optional locks, drover's own `git status` never takes index.lock from a worker.
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    // A full disk, for one, is known by what git says.
    LANGUAGE: 'en',
    ...(top && { GIT_CEILING_DIRECTORIES: dirname(dir) }),
    ...options.env,
  };
  return startEnclosed(enclosure, (prefix) => {
    const [program = '', ...words] = [...outside, ...prefix, ...command(dir)];
    return run(program, words, { timeoutMs: TIMEOUT_MS, ...options, env, cwd: '/' });
  });
}

/** Copies commits from `source` into `repo`, and changes no ref there. Only the sending side runs in `source`. */
export async function copyCommits(repo: string, source: GitPlace, commits: readonly string[]): Promise<void> {
  const { dir, enclosure } = typeof source === 'string' ? { dir: source, enclosure: null } : source;
  // Anything else could be a refspec, and move a ref.
  if (!commits.every((commit) => /^[0-9a-f]{40,64}$/.test(commit))) throw new Error('git gave no id for a commit');
  // The sender gets none of this process's variables, which a sandbox could otherwise read.
  const clean = ['/usr/bin/env', '-i', `PATH=${process.env.PATH}`, `HOME=${enclosure?.env.HOME ?? ''}`];
  // Under the older protocol, git fetches nothing from a repository that has no ref yet.
  clean.push('GIT_PROTOCOL=version=2');
  const quiet = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc'];
  const result = await startEnclosed(enclosure, (prefix) => {
    const sender = [...(enclosure ? clean : []), ...prefix, ...UPLOAD_PACK];
    const args = ['fetch', ...quiet, `--upload-pack=${shellLine(sender)}`, '--', dir, ...commits];
    return tryGit(repo, args, { env: { GIT_ALLOW_PROTOCOL: 'file' } });
  });
  if (result.status !== 0) throw gitError(['fetch'], result);
}

function outputOf(args: readonly string[], result: RunResult): string {
  if (result.status !== 0) throw gitError(args, result);
  return result.stdout.replace(/\n$/, '');
}

/** `git` for a question, which answers no with status 1. That gives null. */
async function askGit(dir: GitPlace, args: readonly string[]): Promise<string | null> {
  const result = await tryGit(dir, args);
  return result.status === 1 ? null : outputOf(args, result);
}

export function gitError(args: readonly string[], result: RunResult): DroverError {
  const said = (result.stderr || result.stdout).trim() || `status ${result.status}`;
  const cause = result.timedOut ? 'it took too long, and was ended' : said;
  return new DroverError('failed', `git ${args[0]} failed: ${cause}`);
}

/** The commit that `ref` names; null when there is none. */
export function resolveCommit(dir: GitPlace, ref: string): Promise<string | null> {
  return askGit(dir, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${ref}^{commit}`]);
}

export async function contains(dir: GitPlace, commit: string, ancestor: string): Promise<boolean> {
  return (await askGit(dir, ['merge-base', '--is-ancestor', ancestor, commit])) !== null;
}

export async function sameFiles(dir: GitPlace, one: string, other: string): Promise<boolean> {
  const [first, second] = await gitList(dir, ['rev-parse', `${one}^{tree}`, `${other}^{tree}`]);
  return first === second;
}

/** Null on a detached HEAD. */
export async function currentBranch(dir: GitPlace): Promise<string | null> {
  return (await git(dir, ['branch', '--show-current'])) || null;
}

/** The branch's own remote, else `origin`, else the only one. */
export async function remoteOf(repo: string, branch: string | null = null): Promise<string | null> {
  const remotes = await gitList(repo, ['remote']);
  const tracked = branch === null ? '' : (await tryGit(repo, ['config', `branch.${branch}.remote`])).stdout.trim();
  const only = remotes.length === 1 ? remotes : [];
  return [tracked, 'origin', ...only].find((name) => remotes.includes(name)) ?? null;
}

/** Where the branch's owner pushes. In a fork that is not the `upstream` that the branch may track. */
export async function pushRemoteOf(repo: string, branch: string | null): Promise<string | null> {
  for (const key of [`branch.${branch}.pushRemote`, 'remote.pushDefault']) {
    const chosen = await askGit(repo, ['config', key]);
    if (chosen) return chosen;
  }
  const tracked = await remoteOf(repo, branch);
  return tracked === 'upstream' ? ((await remoteOf(repo)) ?? tracked) : tracked;
}

/** Edited, staged and untracked files, without the ignored ones. */
export async function uncommittedFiles(dir: GitPlace): Promise<string[]> {
  // Looking into a nested repository runs what its config names, and a sandboxed agent may have put one there.
  const nested = typeof dir === 'string' ? ['--ignore-submodules=dirty'] : [];
  return (await gitStatus(dir, '--untracked-files=normal', ...nested)).map(({ path }) => path);
}

/** The folders that a commit in `dir` writes to; none when it is in no repository. */
export async function gitDirs(dir: string): Promise<string[]> {
  const args = ['rev-parse', '--path-format=absolute', '--git-common-dir', '--git-dir'];
  const result = await tryGit(dir, args).catch(() => null);
  return result?.status === 0 ? [...new Set(result.stdout.split('\n').filter(Boolean))] : [];
}
