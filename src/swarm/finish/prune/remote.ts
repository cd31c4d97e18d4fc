import type { Environment } from '../../../providers/provider.ts';
import type { Task, Team } from '../../../store/schema.ts';
import { contains, git, gitList, remoteOf, resolveCommit, withoutRepository } from '../../../system/git.ts';
import { shellLine } from '../../../system/shell.ts';
import { plural, present } from '../../../system/text.ts';
import type { Branch } from '../../workspace/contract.ts';
import { readRefs } from '../../workspace/isolated/branches.ts';
import { teamRef } from '../../workspace/layout.ts';
import { remoteRef, savedRef } from '../../workspace/spread.ts';
import { baseRemote, FETCH_ONLY } from '../base/watch.ts';
import { branchOf, type ResultBranch, skipsPushHook } from '../pull-request/branch.ts';
import { type Found, findPullRequest, pageOf } from '../pull-request/page.ts';
import type { Standing } from './merged.ts';
import { isSpent } from './refs.ts';
import { AGAIN, describeFailure, type Tally } from './tally.ts';

const TIMEOUT_MS = 60_000;
/** A command line takes only so many. */
const MAX_REFS = 200;

/** Each remote is asked once, so one that is down is waited for once. */
export class Remotes {
  readonly env: Environment;
  private readonly listings = new Map<string, Promise<Map<string, string>>>();

  constructor(env: Environment) {
    this.env = { ...withoutRepository(env), GIT_TERMINAL_PROMPT: '0', LANGUAGE: 'en' };
  }

  /** Its refs, each with its commit. */
  list(repo: string, remote: string): Promise<Map<string, string>> {
    const key = `${repo}\0${remote}`;
    const ask = async (): Promise<Map<string, string>> => {
      const lines = await this.run(repo, ['ls-remote', '--', remote, 'HEAD', 'refs/heads/*', 'refs/drover/*']);
      return new Map([...lines.matchAll(/^(\w+)\t(.+)$/gm)].map(([, commit = '', ref = '']) => [ref, commit]));
    };
    const listing = this.listings.get(key) ?? ask();
    this.listings.set(key, listing);
    return listing;
  }

  /** It moves no ref. */
  async fetch(repo: string, remote: string, commit: string): Promise<string> {
    if (!(await resolveCommit(repo, commit))) await this.run(repo, ['fetch', ...FETCH_ONLY, '--', remote, commit]);
    return commit;
  }

  /** By lease: a ref that has moved since it was listed stays. */
  async delete(team: Team, remote: string, refs: readonly [ref: string, commit: string][]): Promise<void> {
    const flags = ['--quiet', '--no-follow-tags', ...(skipsPushHook(team) ? ['--no-verify'] : [])];
    for (let start = 0; start < refs.length; start += MAX_REFS) {
      const some = refs.slice(start, start + MAX_REFS);
      const leases = some.map(([ref, commit]) => `--force-with-lease=${ref}:${commit}`);
      await this.run(team.repo, ['push', ...flags, ...leases, '--', remote, ...some.map(([ref]) => `:${ref}`)]);
    }
  }

  private run(repo: string, args: string[]): Promise<string> {
    return git(repo, args, { env: this.env, timeoutMs: TIMEOUT_MS });
  }
}

/** The base on its remote or, if it is gone both there and here, the remote's default branch. */
export async function remoteBase(remotes: Remotes, team: Team): Promise<Branch[]> {
  const { repo, baseBranch } = team;
  const remote = await baseRemote(team);
  if (remote === null) return [];
  const refs = await remotes.list(repo, remote);
  const own = `refs/heads/${baseBranch}`;
  const [name, tip] = refs.has(own) || (await resolveCommit(repo, own)) ? [baseBranch, own] : ['HEAD', 'HEAD'];
  const commit = refs.get(tip);
  return commit ? [{ branch: `${remote}/${name}`, commit: await remotes.fetch(repo, remote, commit) }] : [];
}

/** The pull request's branch as it is now. `problem` says why the remote, or with a `tip` GitHub, gave no answer. */
export interface Proposed {
  branch: ResultBranch;
  tip: string | null;
  page: Found | null;
  problem: string | null;
  /** The heads that it has had, oldest first. */
  heads: string[];
}

export async function readProposed(remotes: Remotes, team: Team): Promise<Proposed | null> {
  const { repo, name, settings } = team;
  const pushed = await readRefs(repo, [teamRef(name, 'pushed-*')]);
  const branch = (settings.pullRequest || pushed.size > 0) && (await branchOf(team, remotes.env).catch(() => null));
  if (!branch) return null;
  const found: Omit<Proposed, 'heads'> = { branch, tip: null, page: null, problem: null };
  try {
    const tip = (await remotes.list(repo, branch.remote)).get(`refs/heads/${branch.name}`);
    if (tip) found.tip = await remotes.fetch(repo, branch.remote, tip);
    found.page = await findPullRequest(await pageOf(branch));
    // Someone may have added to it before it was squashed, and its branch deleted.
    const head = found.page?.state === 'MERGED' && found.page.headRefOid;
    if (head) await remotes.fetch(repo, (await baseRemote(team)) ?? branch.remote, head).catch(() => {});
  } catch (error) {
    found.problem = describeFailure(error);
  }
  const { commit, head } = settings.pullRequest ?? {};
  return { ...found, heads: present([commit, head, found.page?.headRefOid, found.tip]) };
}

/** False if the branch stays, or may still be there. */
export async function pruneResultBranch(
  remotes: Remotes,
  { branch: { team, remote, name }, tip, page, problem }: Proposed,
  { landed }: Standing,
  farBase: Branch | undefined,
  tally: Tally,
): Promise<boolean> {
  const { repo, settings } = team;
  const [what, ref] = [`${name} on ${remote}`, `refs/heads/${name}`];
  const keep = (why: string, command: string): false => {
    tally.keep('remote-branch', what, { why, command });
    return false;
  };
  const refs = await remotes.list(repo, remote).catch(() => null);
  if (!refs || (refs.has(ref) && tip === null)) return keep(`the remote did not answer: ${problem}`, AGAIN);
  if (tip === null) {
    // drover's push made this copy, and GitHub has deleted the branch.
    const copy = `refs/remotes/${remote}/${name}`;
    const left = await resolveCommit(repo, copy);
    if (left && (await landed.has(left)))
      await tally.remove('refs', copy, () => git(repo, ['update-ref', '-d', copy, left]));
    return true;
  }
  const byHand = shellLine(['git', '-C', repo, 'push', `--force-with-lease=${ref}:${tip}`, remote, `:${ref}`]);
  if (page?.state === 'OPEN')
    return keep(`its pull request is open: ${page.url}`, shellLine(['gh', 'pr', 'close', page.url]));
  if (!(await landed.has(tip))) return keep('it has commits that are not merged', byHand);
  // Deleting the branch would close a pull request that is open. GitHub ends one whose very commits reach the base.
  const ended = settings.pullRequest?.ended === 'merged' || (farBase && (await contains(repo, farBase.commit, tip)));
  if (problem && !ended) return keep(`its pull request may be open, and ${problem}`, byHand);
  return tally.remove('remote-branch', what, () => remotes.delete(team, remote, [[ref, tip]]));
}

/**
 * What `--hosts` pushed. Teams of one name share `commits/` there, so only those go that are known to be this team's.
 * `namesakes` are the others of that name in this store. False if the team's refs here are still needed for that.
 */
export async function pruneRemoteRefs(
  remotes: Remotes,
  { team, tasks, namesakes }: { team: Team; tasks: readonly Task[]; namesakes: readonly Team[] },
  standing: Standing,
  tally: Tally,
): Promise<boolean> {
  const { repo, name, baseCommit, accepted, settings } = team;
  const remote = settings.spread && (await remoteOf(repo));
  if (!remote) return true;
  const all = `${remoteRef(team, '*')} on ${remote}`;
  const listing = await remotes.list(repo, remote).catch((error: unknown) => {
    tally.keep('remote-refs', all, { why: `the remote did not answer: ${describeFailure(error)}`, command: AGAIN });
  });
  if (!listing) return false;
  const under = (start: string): [string, string][] => [...listing].filter(([ref]) => ref.startsWith(start));
  const history = ['rev-list', '--ignore-missing', accepted, `^${baseCommit}`, '--'];
  const fetched = [...(await readRefs(repo, [teamRef(name, 'commits/')])).values()].map(({ commit }) => commit);
  const own = new Set([
    ...startsOf(team),
    ...fetched,
    ...(await gitList(repo, history)),
    ...tasks.map((each) => each.commit),
  ]);
  const commits = under(remoteRef(team, 'commits/'));
  // A team of another drover home may have started where this one did, or from its result.
  const strangers = namesakes.length === 0 && commits.some(([, commit]) => !own.has(commit));
  const live = namesakes.filter(({ status }) => status !== 'archived').flatMap(startsOf);

  const groups = new Map<string | null, [string, string][]>();
  const sort = (why: string | null, entry: [string, string]): unknown =>
    groups.set(why, [...(groups.get(why) ?? []), entry]);
  for (const entry of [...commits, ...under(savedRef(team, ''))]) {
    const [ref, commit] = entry;
    const isCommit = ref.endsWith(`/commits/${commit}`);
    if (isCommit && (live.includes(commit) || (!own.has(commit) && !strangers))) continue;
    if (isCommit && strangers && (!own.has(commit) || startsOf(team).includes(commit))) sort(NOT_OURS, entry);
    else if (!standing.on) sort(`the team's work is not merged`, entry);
    else {
      await remotes.fetch(repo, remote, commit);
      const goes = isCommit ? await isSpent(team, standing, commit) : await standing.landed.has(commit);
      sort(goes ? null : 'they hold unfinished work', entry);
    }
  }
  let cleared = true;
  for (const [why, refs] of groups) {
    const what = `${plural(refs.length, 'ref')} of ${all}`;
    const command = shellLine(['git', '-C', repo, 'push', remote, '--delete', ...refs.map(([ref]) => ref)]);
    if (why !== null) tally.keep('remote-refs', what, { why, command });
    else if (!(await tally.remove('remote-refs', what, () => remotes.delete(team, remote, refs)))) cleared = false;
    else for (const [ref] of refs) listing.delete(ref);
  }
  return cleared;
}

const NOT_OURS = 'a team of that name in another drover home may use them';

function startsOf({ baseCommit, accepted, settings }: Team): string[] {
  return present([baseCommit, accepted, settings.base, settings.verified?.commit]);
}
