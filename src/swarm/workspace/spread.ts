import type { Context } from '../../agents/context.ts';
import { aboutTeam, record } from '../../store/journal.ts';
import type { Task, Team } from '../../store/schema.ts';
import { earlierAttempts } from '../../store/tasks.ts';
import { messageOf, Outage } from '../../system/errors.ts';
import { git, remoteOf, resolveCommit, tryGit } from '../../system/git.ts';
import { oneLine } from '../../system/text.ts';
import type { Workspace } from './contract.ts';
import { isolated } from './isolated/index.ts';
import { shortName, teamRef } from './layout.ts';
import { transferLfs } from './lfs.ts';

// A spread team's commits travel through its git remote. The store names a commit only once the remote has it, under a
// ref of that commit's own name, which no later push can move.

const TIMEOUT_MS = 5 * 60_000;

/** Since when each team's remote has been failing; null once a person has been told. */
const failing = new Map<string, number | null>();

/** Isolated workspaces on several hosts. Each host first fetches what the others have made. */
export const spread: Workspace = {
  ...isolated,
  share: pushCommit,
  async gather(ctx, team, task) {
    await fetchCommits(ctx, team, task.commit, ...groundsOf(team, task));
    if (task.saved) await fetchSaved(ctx, team);
  },
  async canGoOn(ctx, team, worker) {
    await fetchCommits(ctx, team, team.accepted);
    return isolated.canGoOn(ctx, team, worker);
  },
  async bringIn(ctx, assignment) {
    const { team, task, attempt } = assignment;
    await fetchCommits(ctx, team, ...groundsOf(team, task));
    const tried = (await earlierAttempts(ctx.db, attempt)).length > 0;
    if (tried || task.saved) await fetchSaved(ctx, team);
    return isolated.bringIn(ctx, assignment);
  },
  async takeOut(ctx, assignment, noChanges) {
    const { team, task } = assignment;
    await fetchCommits(ctx, team, ...groundsOf(team, task));
    return isolated.takeOut(ctx, assignment, noChanges);
  },
  async save(ctx, team, worker, attempt) {
    await fetchCommits(ctx, team, team.accepted);
    const saved = await isolated.save(ctx, team, worker, attempt);
    return { ...saved, stranded: !(await pushSaved(ctx, team, [saved.branch ?? [], saved.others].flat())) };
  },
  async list(ctx, team) {
    await fetchCommits(ctx, team, team.accepted, team.settings.base ?? null);
    await fetchSaved(ctx, team);
    return isolated.list(ctx, team);
  },
};

/** The commits that a task's work starts from, or is compared with. */
function groundsOf({ accepted, settings }: Team, { terms }: Task): (string | null)[] {
  const restores = settings.reverted?.map(({ restore }) => restore) ?? [];
  return [accepted, settings.base ?? null, terms?.brings?.merge ?? null, ...restores];
}

async function pushCommit(ctx: Context, team: Team, commit: string | null): Promise<void> {
  if (commit === null || (await isOnRemote(team, commit))) return;
  await transfer(ctx, team, 'push', [`${commit}:${remoteRef(team, `commits/${commit}`)}`]);
  await tryGit(team.repo, ['update-ref', commitRef(team, commit), commit]);
}

async function fetchCommits(ctx: Context, team: Team, ...commits: (string | null)[]): Promise<void> {
  // The remote no longer has them.
  if (team.settings.pruned) return;
  const missing: string[] = [];
  for (const commit of new Set(commits)) if (commit !== null && !(await isOnRemote(team, commit))) missing.push(commit);
  if (missing.length === 0) return;
  const refspecs = missing.map((commit) => `${remoteRef(team, `commits/${commit}`)}:${commitRef(team, commit)}`);
  await transfer(ctx, team, 'fetch', refspecs);
  // A clone has no login to fetch LFS objects with. If this fails, the checkout that needs one says so.
  const remote = (await remoteOf(team.repo)) ?? 'origin';
  for (const commit of missing)
    await transferLfs(team.repo, 'fetch', remote, commit, { timeoutMs: TIMEOUT_MS }).catch(() => {});
}

/** False if that fails. Unfinished work is safe in this clone either way, so a remote that is down holds nothing up. */
async function pushSaved(ctx: Context, team: Team, branches: readonly string[]): Promise<boolean> {
  if (branches.length === 0) return true;
  const refspecs = branches.map((branch) => `+refs/heads/${branch}:${savedRef(team, shortName(team.name, branch))}`);
  try {
    await transfer(ctx, team, 'push', refspecs);
    return true;
  } catch (error) {
    const text = `the branch ${branches.join(' and ')} is only on host ${ctx.home.host}: ${messageOf(error)}`;
    await record(ctx.db, aboutTeam(team), { event: 'not-pushed', text });
    return false;
  }
}

/** Brings in the branches that other hosts saved unfinished work on. One that has diverged here stays as it is. */
async function fetchSaved(ctx: Context, team: Team): Promise<void> {
  const refspec = `${savedRef(team, '*')}:refs/heads/${team.name}-*`;
  await transfer(ctx, team, 'fetch', [refspec]).catch(() => {});
}

/** Fetches the base, and has git check, without changing anything there, that this clone may push the team's refs. */
export async function joinRemote(ctx: Context, team: Team): Promise<void> {
  await fetchCommits(ctx, team, team.baseCommit);
  const refspec = `${team.baseCommit}:${teamRef(team.name, 'trial')}`;
  await transfer(ctx, team, 'push', ['--dry-run', refspec]);
}

/** A clone has a commit's ref once both it and the remote have that commit. */
function commitRef(team: Team, commit: string): string {
  return teamRef(team.name, `commits/${commit}`);
}

/** On the remote, a team's refs keep the name that it was created with. */
export function remoteRef({ name, settings }: Team, ref: string): string {
  return teamRef(settings.renamed?.from ?? name, ref);
}

/** Each team of one name has its saved branches in a folder of its own. `rest` follows the team's name in a branch's. */
export function savedRef(team: Team, rest: string): string {
  const { renamed, round = '' } = team.settings;
  return remoteRef(team, `saved${round}/${renamed?.from ?? team.name}-${rest}`);
}

async function isOnRemote(team: Team, commit: string): Promise<boolean> {
  return (await resolveCommit(team.repo, commitRef(team, commit))) !== null;
}

async function transfer(ctx: Context, team: Team, verb: 'push' | 'fetch', words: string[]): Promise<void> {
  const flags = verb === 'push' ? ['--no-follow-tags'] : ['--no-tags', '--no-write-fetch-head', '--no-prune'];
  const remote = (await remoteOf(team.repo)) ?? 'origin';
  const run = (): Promise<string> =>
    git(team.repo, [verb, '--quiet', '--recurse-submodules=no', ...flags, remote, ...words], { timeoutMs: TIMEOUT_MS });
  try {
    // Of two processes that make the same ref at once, one fails.
    await run().catch(run);
    failing.delete(team.name);
  } catch (error) {
    // git quotes a remote's address, which may hold a token.
    const said = oneLine((error as Error).message.replace(/\/\/[^/\s]*@/g, '//'), 400);
    await alertIfLasting(ctx, team, said);
    throw new Outage(`the team's commits travel through the remote "${remote}", and ${said}`, 'Try again shortly.');
  }
}

async function alertIfLasting(ctx: Context, team: Team, said: string): Promise<void> {
  if (!failing.has(team.name)) failing.set(team.name, Date.now());
  const since = failing.get(team.name) ?? null;
  if (since === null || Date.now() - since < (team.settings.member.tick ?? ctx.config.timings.tick)) return;
  const text = `team ${team.name} is waiting for its git remote on host ${ctx.home.host}: ${said}`;
  await record(ctx.db, { host: ctx.home.host, team: team.name }, { event: 'remote-failing', text });
  failing.set(team.name, null);
}
