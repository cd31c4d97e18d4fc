import { createHash } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Context } from '../../../agents/context.ts';
import { withoutGitSecrets } from '../../../agents/sandbox/git-config.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { isDirectory } from '../../../system/files.ts';
import {
  type Enclosed,
  type GitPlace,
  git,
  gitDirs,
  remoteOf,
  resolveCommit,
  tryGit,
  withoutRepository,
} from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';
import { currentBase } from '../foreign.ts';
import { teamEnvironment } from '../layout.ts';

/** drover names the local folder itself. */
const FROM_FOLDER = ['-c', 'protocol.file.allow=always'];

/**
 * Checks a clone's submodules out as its index has them, at any depth, and returns what went wrong. One that is still
 * as it was `before` a merge is left alone, since its worker may have moved it.
 */
export async function checkOutSubmodules(
  ctx: Context,
  team: Team,
  place: Enclosed,
  before: readonly Submodule[] = [],
): Promise<string[]> {
  const moved = (await listSubmodules(place, ':0')).filter(
    ({ path, commit }) => !before.some((each) => each.path === path && each.commit === commit),
  );
  return moved.length === 0 ? [] : checkOutEach(ctx, team, place, moved, await projectSource(team));
}

/** Whether a submodule has a commit or a stash that was made in this clone and is on no remote. */
export async function hasWorkInSubmodules(place: Enclosed): Promise<boolean> {
  if ((await listSubmodules(place, ':0')).length === 0) return false;
  const own = 'git rev-list --max-count=1 --all --reflog --not --remotes --tags --glob=refs/drover';
  return (await git(place, ['submodule', 'foreach', '--quiet', '--recursive', own])) !== '';
}

async function checkOutEach(
  ctx: Context,
  team: Team,
  place: Enclosed,
  submodules: readonly Submodule[],
  parent: Source | undefined,
): Promise<string[]> {
  const sources = parent && (await nestedSources(team, parent));
  const problems: string[] = [];
  for (const submodule of submodules) {
    const source = sources?.get(submodule.name);
    // `create` has tried to fetch this one, and said that it will be empty.
    if (source?.store === null && source.commit === submodule.commit) continue;
    // One that a worker added is fetched from inside the clone, with no more logins than the worker has.
    const copy = source ? await obtainCommit(ctx, team, source, submodule.commit) : { store: null, problem: null };
    const inner = { ...place, dir: join(place.dir, submodule.path) };
    // A commit that an earlier attempt made in the submodule was saved in the project's own repository.
    const saved = copy.problem && source?.store && (await resolveCommit(team.repo, submodule.commit));
    const { store, problem: missing } = saved ? { store: team.repo, problem: null } : copy;
    const problem = missing ?? (await checkOutOne(place, inner, submodule, store));
    if (problem !== null) problems.push(`The submodule ${submodule.path} could not be checked out: ${problem}`);
    else problems.push(...(await checkOutEach(ctx, team, inner, await listSubmodules(inner, ':0'), source)));
  }
  return problems;
}

async function checkOutOne(
  place: Enclosed,
  inner: Enclosed,
  { name, path, commit }: Submodule,
  store: string | null,
): Promise<string | null> {
  const submodule = ['--literal-pathspecs', 'submodule', '--quiet'];
  const local = store === null ? [] : [...FROM_FOLDER, '-c', `submodule.${name}.url=${store}`];
  // Tells this commit, which may be on no branch, from one that a worker makes.
  const mark = `refs/drover/${commit}`;
  // For one that is checked out already. Otherwise this fails, and the update copies the whole store.
  if (store !== null)
    await tryGit(inner, [...FROM_FOLDER, 'fetch', '--quiet', '--no-recurse-submodules', store, `${commit}:${mark}`]);
  const update = [...local, ...submodule, 'update', '--checkout'];
  // The last step gives it the address that it has in the project.
  for (const args of [[...submodule, 'init'], update, [...submodule, 'sync']]) {
    const result = await tryGit(place, [...args, '--', path]);
    if (result.status !== 0) return oneLine(result.stderr, 400);
  }
  await tryGit(inner, ['update-ref', mark, commit]);
  return null;
}

// Where clones get their submodules from: the owner's copies, or else copies that drover fetches with the owner's
// logins. Only the base and the owner's config may name an address, or a worker could have any private repository read.

const FETCH_TIMEOUT_MS = 10 * 60_000;
/** Where drover's copies are, in the owner's git folder. */
export const FETCHED_SUBMODULES = 'drover/modules';

/** Two fetches into one copy would fail on each other's locks. */
const oneAtATime = pLimit(1);

export interface Submodule {
  name: string;
  path: string;
  url: string;
  commit: string;
}

/** The project, or one of its submodules, as it is in the base. */
export interface Source {
  /** A repository on this machine that has `commit`; null if there is none. */
  store: string | null;
  commit: string;
  url: string;
  /** Where the owner would have it checked out. */
  checkout: string;
  /** The git folders that may have its commits, the owner's first and drover's last. */
  copies: string[];
}

/** The submodules of a commit, or with `:0` of the index, and unless `all` only those that are to be checked out. */
export async function listSubmodules(place: GitPlace, revision: string, all = false): Promise<Submodule[]> {
  const listing = await tryGit(place, ['config', '--blob', `${revision}:.gitmodules`, '--list', '-z']);
  const settings = new Map(listing.stdout.split('\0').map((entry) => entry.split(/\n(.*)/s, 2) as [string, string]));
  const found: Submodule[] = [];
  for (const [key, path] of settings) {
    const name = /^submodule\.(.+)\.path$/s.exec(key)?.[1];
    if (name === undefined || (!all && settings.get(`submodule.${name}.update`) === 'none')) continue;
    const commit = (await tryGit(place, ['rev-parse', '--verify', '--quiet', `${revision}:${path}`])).stdout.trim();
    if (commit !== '') found.push({ name, path, url: settings.get(`submodule.${name}.url`) ?? '', commit });
  }
  return found;
}

export async function projectSource(team: Team): Promise<Source> {
  const { repo, baseBranch } = team;
  const remote = await remoteOf(repo, baseBranch);
  const url = remote === null ? repo : (await tryGit(repo, ['config', `remote.${remote}.url`])).stdout.trim();
  return { store: repo, commit: currentBase(team), url, checkout: repo, copies: [] };
}

/** The sources of the submodules that `parent` has in the base, by name. */
export async function nestedSources(team: Team, parent: Source): Promise<Map<string, Source>> {
  const sources = new Map<string, Source>();
  if (parent.store === null) return sources;
  for (const { name, path, url: listed, commit } of await listSubmodules(parent.store, parent.commit)) {
    const configured = (await tryGit(parent.store, ['config', `submodule.${name}.url`])).stdout.trim();
    const url = configured || resolveUrl(parent.url, listed);
    const checkout = join(parent.checkout, path);
    const [common = ''] = await gitDirs(team.repo);
    const copies = [
      ...(await gitDirs(parent.store)).map((dir) => join(dir, 'modules', name)),
      join(checkout, '.git'),
      // In the owner's git folder, which a sandbox can read and cannot write.
      join(common, FETCHED_SUBMODULES, createHash('sha256').update(withoutGitSecrets(url)).digest('hex').slice(0, 16)),
    ];
    sources.set(name, { store: await findCopy(copies, commit), commit, url, checkout, copies });
  }
  return sources;
}

/** A repository on this machine with that commit of the submodule, fetched if need be, or why there is none. */
export function obtainCommit(
  ctx: Context,
  team: Team,
  { copies, url }: Source,
  commit: string,
): Promise<{ store: string; problem: null } | { store: null; problem: string }> {
  return oneAtATime(async () => {
    const found = await findCopy(copies, commit);
    if (found !== null) return { store: found, problem: null };
    const own = copies.at(-1) ?? '';
    const said = await fetchInto(own, url, commit, teamEnvironment(ctx.home, team.name));
    if (await findCopy([own], commit)) return { store: own, problem: null };
    const why = `its commit ${commit.slice(0, 12)} could not be fetched from ${url}: ${oneLine(said, 300)}`;
    return { store: null, problem: withoutGitSecrets(why) };
  });
}

/** Fetches each submodule of the base, at any depth, that the owner has no copy of. Returns a warning for each failure. */
export async function fetchSubmodules(ctx: Context, team: Team, parent?: Source): Promise<string[]> {
  if (!parent && (await listSubmodules(team.repo, currentBase(team))).length === 0) return [];
  const warnings: string[] = [];
  for (const source of (await nestedSources(team, parent ?? (await projectSource(team)))).values()) {
    const { store, problem } = await obtainCommit(ctx, team, source, source.commit);
    if (store === null)
      warnings.push(`The submodule ${source.checkout} will be empty in a workspace, since ${problem}`);
    else warnings.push(...(await fetchSubmodules(ctx, team, { ...source, store })));
  }
  return warnings;
}

async function findCopy(copies: readonly string[], commit: string): Promise<string | null> {
  for (const copy of copies.filter((each) => isDirectory(join(each, 'objects')))) {
    if ((await tryGit(copy, ['--git-dir=.', 'cat-file', '-e', `${commit}^{commit}`])).status === 0) return copy;
  }
  return null;
}

/** Returns what git said last. */
async function fetchInto(copy: string, url: string, commit: string, teamEnv: Environment): Promise<string> {
  // As for any submodule, git then takes no address that could run a program or read a local folder.
  const env = { ...withoutRepository(teamEnv), GIT_PROTOCOL_FROM_USER: '0', GIT_TERMINAL_PROMPT: '0' };
  const format = `--object-format=${commit.length === 64 ? 'sha256' : 'sha1'}`;
  if (!isDirectory(join(copy, 'objects'))) await git('/', ['init', '--quiet', '--bare', '--template=', format, copy]);
  const fetch = ['--git-dir=.', 'fetch', '--quiet', '--no-write-fetch-head', '--', url];
  const options = { env, timeoutMs: FETCH_TIMEOUT_MS };
  const all = await tryGit(copy, [...fetch, '+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'], options);
  if (all.status !== 0) return all.timedOut ? 'it took too long' : all.stderr;
  return (await tryGit(copy, [...fetch, `${commit}:refs/drover/${commit}`], options)).stderr;
}

/** An address that starts with `./` or `../` is taken from that of the repository around it. */
export function resolveUrl(parent: string, url: string): string {
  const [steps] = /^(\.\.?\/)+/.exec(url) ?? [];
  if (steps === undefined) return url;
  const up = steps.split('/').filter((step) => step === '..');
  const folder = up.reduce((address) => address.replace(/[^/:]*\/?$/, ''), parent.replace(/\/*$/, '/'));
  return folder + url.slice(steps.length);
}
