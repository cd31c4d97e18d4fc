import { existsSync, lstatSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { cacheDir } from '../../../agents/sandbox/caches.ts';
import { listAgents } from '../../../store/agents.ts';
import { isOperatedOn } from '../../../store/operator.ts';
import type { Team } from '../../../store/schema.ts';
import { inheritedBy, listTeams } from '../../../store/teams.ts';
import { entriesOf, isInside, realPath, removeFolder } from '../../../system/files.ts';
import { gitDirs, gitList } from '../../../system/git.ts';
import { layerOf } from '../../../system/own-code/paths.ts';
import { listSome } from '../../../system/text.ts';
import { clearScratch } from '../../gates/runs/scratch.ts';
import { tempOf } from '../../workspace/commands/sandbox.ts';
import { FETCHED_SUBMODULES } from '../../workspace/isolated/submodules.ts';
import { folderOf, privatePath } from '../../workspace/layout.ts';
import { listIgnoredCopies } from '../../workspace/shared/ignored-copy.ts';
import { removeCommand, type Tally } from './tally.ts';

/** What holds no work: scratch clones, the reviewer's, installs, and what a killed deletion left. */
export async function pruneLeftovers(ctx: Context, team: Team, tally: Tally): Promise<void> {
  const folder = folderOf(ctx.home, team);
  const inFolder = (...names: string[]): string[] => names.map((name) => join(folder, name));
  const layers = dirname(layerOf(join(folder, 'worktrees', 'any')));
  const orphans = entriesOf(layers).filter(({ name }) => !existsSync(join(folder, 'worktrees', name)));
  const paths = [
    ...inFolder('.deleting', 'scratch', 'scratch-env', ...(inheritedBy(team) ? [] : ['review', 'review-env'])),
    ...orphans.map(({ name }) => join(layers, name)),
    privatePath(ctx.home, team.name),
  ];
  for (const path of paths.filter((each) => entriesOf(each).length > 0))
    await tally.removeFiles(path, async () => {
      // What a killed verify left may still be running there. A link is not followed.
      if (basename(path) === 'scratch' && !lstatSync(path).isSymbolicLink())
        for (const purpose of ['task', 'final'] as const) await clearScratch(ctx, team, purpose);
      await removeFolder(path);
    });
}

/** A shared checkout's ignored files go only if the checkout still has every one, unchanged. */
export async function pruneIgnoredCopies({ home }: Context, team: Team, tally: Tally): Promise<void> {
  for (const { dir, unique } of listIgnoredCopies(home, team)) {
    const why = `it may be the only copy of your ignored files: ${listSome(unique)}`;
    if (unique.length === 0) await tally.removeFiles(dir);
    else tally.keep('files', dir, { why, command: removeCommand(dir) }, tally.sizeOf(dir));
  }
}

/** Looking into a clone sets up its sandbox. This then removes the folders that were made for that. */
export async function leavingNoTrace<T>(ctx: Context, team: Team, clone: string, look: () => Promise<T>): Promise<T> {
  const [own, cache] = [privatePath(ctx.home, team.name), cacheDir(ctx.home, team.repo, 'agents')];
  const folders = [own, join(own, 'tmp'), tempOf(ctx, team, clone)];
  const lacking = (paths: string[]): string[] => paths.filter((path) => !existsSync(path));
  const [made, caches] = [lacking(folders), lacking([dirname(cache), cache])];
  try {
    return await look();
  } finally {
    for (const path of [...made, ...((await isInUse(ctx, team.repo)) ? [] : caches)]) await removeFolder(path);
  }
}

/**
 * What a repository's teams share, once none is at work: the sandboxes' package caches and, unless a clone may borrow
 * from them, the submodules that drover fetched. The teams named in `cleared` have no clone left.
 */
export async function pruneShared(ctx: Context, repo: string, cleared: readonly string[], tally: Tally): Promise<void> {
  if (await isInUse(ctx, repo)) return;
  const folders = [dirname(cacheDir(ctx.home, repo, 'agents'))];
  const [common] = await gitDirs(repo);
  if (common) {
    const holders = await gitList(repo, ['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/drover/*/borrowed/**']);
    if (holders.every((ref) => cleared.includes(ref.split('/')[0] ?? '')))
      folders.push(join(common, FETCHED_SUBMODULES));
  }
  for (const folder of folders) {
    // Left half deleted in its place, it would be taken for whole.
    const trash = `${folder}.deleting`;
    if (existsSync(trash)) await tally.removeFiles(trash);
    if (existsSync(folder))
      await tally.removeFiles(folder, () => {
        renameSync(folder, trash);
        return removeFolder(trash);
      });
  }
}

/** An agent or a team that works in this folder, in words; null if there is none. */
export async function findUser(ctx: Context, folder: string): Promise<{ why: string; command: string } | null> {
  const isThere = (path: string): boolean => isInside(realPath(folder), realPath(path));
  const team = (await listTeams(ctx.db)).find(({ repo }) => isThere(repo))?.name;
  if (team) return { why: `team ${team} works in it`, command: `drover swarm archive ${team}` };
  const agent = (await listAgents(ctx.db, { host: ctx.home.host })).find(({ spec }) => isThere(spec.cwd))?.name;
  return agent ? { why: `agent "${agent}" works in it`, command: `drover stop ${agent} && drover rm ${agent}` } : null;
}

async function isInUse({ db, home }: Context, repo: string): Promise<boolean> {
  const teams = await listTeams(db, { archived: true });
  const isAtWork = (team: Team): boolean => team.repo === repo && (team.status !== 'archived' || isOperatedOn(team));
  const agents = await listAgents(db, { host: home.host });
  return teams.some(isAtWork) || agents.some(({ spec }) => spec.workplace?.repo === repo);
}
