import type { z } from 'zod';
import { type Environment, findProgram } from './environment.ts';
import { DroverError, orNull } from './errors.ts';
import { gitList, tryGit } from './git.ts';
import { run } from './run.ts';
import { oneLine } from './text.ts';

/** Where gh runs: in the person's checkout, with their environment. */
export interface GhPlace {
  cwd: string;
  env: Environment;
}

export interface GitHubRepository {
  host: string;
  owner: string;
  name: string;
}

/** A repository, and how to ask about it. */
export type GitHub = GhPlace & GitHubRepository;

export class GhError extends DroverError {
  /** The HTTP status. Null when there was no answer, or GraphQL answered with an error. */
  readonly status: number | null;
  readonly rateLimited: boolean;
  /** What gh printed all the same. */
  output = '';

  constructor(message: string, status: number | null = null) {
    const rateLimited = status === 429 || /rate limit/i.test(message);
    const hints = status === 401 ? ['Log in to GitHub: gh auth login'] : [];
    super('failed', message, ...(rateLimited ? ["Try again when GitHub's limit resets: gh api rate_limit"] : hints));
    this.status = status;
    this.rateLimited = rateLimited;
  }
}

const TIMEOUT_MS = 5 * 60_000;
const LOGGED_OUT = 4;
/** A person's own settings must not change what gh prints. */
const QUIET = {
  GH_PROMPT_DISABLED: '1',
  GH_NO_UPDATE_NOTIFIER: '1',
  GH_FORCE_TTY: '',
  GH_DEBUG: '0',
  NO_COLOR: '1',
  CLICOLOR_FORCE: '0',
};

/** Runs gh and returns its output. Any status but 0 throws a `GhError`. */
export async function gh({ cwd, env }: GhPlace, args: readonly string[]): Promise<string> {
  if (!findProgram('gh', env.PATH ?? '', cwd))
    throw new DroverError('notFound', 'gh is not on PATH.', 'Install the GitHub CLI from https://cli.github.com');
  const result = await run('gh', args, { cwd, env: { ...env, ...QUIET }, timeoutMs: TIMEOUT_MS, interruptible: true });
  if (result.status === 0) return result.stdout;
  if (result.status === LOGGED_OUT) throw new GhError('gh is not logged in.', 401);
  const said = oneLine(result.stderr.replace(/^gh: /gm, ''), 500) || `status ${result.status}`;
  const status = Number(/\bHTTP (\d{3})\b/.exec(said)?.[1]) || null;
  const error = new GhError(`gh ${args[0]} ${args[1]} failed: ${result.timedOut ? 'it took too long' : said}`, status);
  throw Object.assign(error, { output: result.stdout });
}

/** One REST reply. `path` is below the repository's own, such as `/issues/12`. `flags` are those of `gh api`. */
export async function ghApi<T>(github: GitHub, path: string, shape: z.ZodType<T>, ...flags: string[]): Promise<T> {
  return parseReply(await callApi(github, restPath(github, path), flags), shape, path);
}

/** The items on every page of a REST list. `items` is a jq filter that finds them, such as `.check_runs[]`. */
export async function ghList<T>(github: GitHub, path: string, item: z.ZodType<T>, items = '.[]'): Promise<T[]> {
  const lines = await callApi(github, restPath(github, path), ['--paginate', '--jq', items]);
  return lines.split('\n').flatMap((line) => (line ? [parseReply(line, item, path)] : []));
}

/** The `data` of each page of a query, which is given `$owner` and `$name`, and pages with `$endCursor` if it has one. */
export async function ghQuery<T>(
  github: GitHub,
  query: string,
  numbers: Record<string, number>,
  page: z.ZodType<T>,
): Promise<T[]> {
  const fields = [
    ...Object.entries({ query, owner: github.owner, name: github.name }).flatMap((pair) => ['-f', pair.join('=')]),
    ...Object.entries(numbers).flatMap((pair) => ['-F', pair.join('=')]),
    ...(query.includes('$endCursor') ? ['--paginate'] : []),
  ];
  const lines = await callApi(github, 'graphql', [...fields, '--jq', '.data']);
  return lines.split('\n').flatMap((line) => (line ? [parseReply(line, page, 'a query')] : []));
}

/** For `catch`: gives null if GitHub answered with one of these statuses. A rate limit, which may be a 403, is thrown. */
export function nullOnStatus(...statuses: number[]): (error: unknown) => null {
  return (error) => {
    if (error instanceof GhError && !error.rateLimited && statuses.includes(error.status ?? 0)) return null;
    throw error;
  };
}

/**
 * Whether this account may push. A comment's `author_association` does not prove that: members and collaborators may
 * have read access only. A failed lookup throws, with 403 if the person who asks may not push either.
 */
export async function hasWriteAccess(github: GitHub, login: string | null | undefined): Promise<boolean> {
  // A deleted account has no login. A bot passes on what others wrote.
  if (!login || login.endsWith('[bot]')) return false;
  const path = restPath(github, `/collaborators/${encodeURIComponent(login)}/permission`);
  const permission = await callApi(github, path, ['--jq', '.permission']).catch(nullOnStatus(404));
  return /^(admin|maintain|write)$/.test(permission?.trim() ?? '');
}

/**
 * The repository that holds this checkout's issues and pull requests, chosen as gh chooses it: `GH_REPO`, then what
 * `gh repo set-default` stored, then the remotes `upstream`, `github` and `origin`. Null if no remote is on GitHub.
 */
export async function baseRepository(place: GhPlace): Promise<GitHubRepository | null> {
  const { GH_REPO, GH_HOST } = place.env;
  if (GH_REPO) return parseRemote(GH_REPO) ?? parseName(GH_REPO, GH_HOST || 'github.com');
  const rank = (remote: string): number => ['origin', 'github', 'upstream'].indexOf(remote);
  let first: GitHubRepository | null = null;
  for (const remote of (await gitList(place.cwd, ['remote'])).sort((a, b) => rank(b) - rank(a))) {
    const repository = await remoteRepository(place, remote);
    const chosen = (await tryGit(place.cwd, ['config', `remote.${remote}.gh-resolved`])).stdout.trim();
    if (repository && chosen) return parseName(chosen, repository.host) ?? repository;
    first ??= repository;
  }
  return first;
}

/** The repository that a git remote means. Null for a folder, or a host that gh does not know, which gets no token. */
export async function remoteRepository(place: GhPlace, remote: string): Promise<GitHubRepository | null> {
  const { cwd, env } = place;
  // `insteadOf` may turn a short name into GitHub's address, or GitHub's into a mirror's.
  for (const args of [
    ['remote', 'get-url', '--', remote],
    ['config', `remote.${remote}.url`],
  ]) {
    const url = (await tryGit(cwd, args)).stdout.trim();
    const found = parseRemote(url);
    if (!found) continue;
    if (await isKnownHost(place, found.host)) return found;
    if (/^https?:/.test(url) || !findProgram('ssh', env.PATH ?? '', cwd)) continue;
    // With two accounts, people name the host by an alias in their SSH config.
    const config = await run('ssh', ['-G', '--', found.host], { cwd, env, timeoutMs: TIMEOUT_MS });
    const host = plainHost(/^hostname (.+)$/m.exec(config.stdout)?.[1] ?? found.host);
    if (await isKnownHost(place, host)) return { ...found, host };
  }
  return null;
}

async function isKnownHost(place: GhPlace, host: string): Promise<boolean> {
  if (host === 'github.com' || host === place.env.GH_HOST?.toLowerCase()) return true;
  return (await gh(place, ['config', 'get', 'user', '--host', host]).catch(() => '')).trim() !== '';
}

function parseRemote(url: string): GitHubRepository | null {
  const [, host, path] =
    /^[\w+]+:\/\/(?:[^/]*@)?([\w.-]+)(?::\d+)?\/(.+)$/.exec(url) ??
    /^(?:[^/@]+@)?([\w.-]+):\/?([^/].*)$/.exec(url) ??
    [];
  const name = path?.replace(/(\.git)?\/*$/, '') ?? '';
  return host && name.split('/').length === 2 ? parseName(name, plainHost(host)) : null;
}

/** `[HOST/]OWNER/NAME` */
function parseName(text: string, defaultHost: string): GitHubRepository | null {
  const [, host = defaultHost, owner, name] = /^(?:([^/]+)\/)?([\w.-]+)\/([\w.-]+)$/.exec(text) ?? [];
  return owner && name ? { host, owner, name } : null;
}

function plainHost(host: string): string {
  return host.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, '');
}

export function restPath({ owner, name }: GitHubRepository, path: string): string {
  return `repos/${owner}/${name}${path}`;
}

export function callApi(github: GitHub, path: string, flags: readonly string[]): Promise<string> {
  return gh(github, ['api', path, '--hostname', github.host, ...flags]);
}

/** A reply that cannot be read throws: it must not pass for "there is none". */
export function parseReply<T>(text: string, shape: z.ZodType<T>, asked: string): T {
  const parsed = shape.safeParse(orNull(() => JSON.parse(text)));
  if (parsed.success) return parsed.data;
  const [fault] = parsed.error.issues;
  throw new GhError(
    `GitHub's reply to ${asked || 'a request'} cannot be read: ${fault?.path.join('.')} ${fault?.message}`,
  );
}
