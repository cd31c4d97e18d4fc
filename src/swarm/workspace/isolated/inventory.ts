import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { aboutTeam, record } from '../../../store/journal.ts';
import type { Team } from '../../../store/schema.ts';
import { inheritedBy } from '../../../store/teams.ts';
import { messageOf, orNull } from '../../../system/errors.ts';
import { isInside } from '../../../system/files.ts';
import { git, NO_HOOKS, uncommittedFiles } from '../../../system/git.ts';
import { oneLine } from '../../../system/text.ts';
import type { Branch, Checkout, Inventory } from '../contract.ts';
import { folderOf } from '../layout.ts';
import { enter } from '../place.ts';
import { publishBranch, readRefs } from './branches.ts';

/** A worker's folder. One that an early release or another tool made is a `linked` worktree of the owner's repository. */
export interface WorkerFolder extends Checkout {
  linked: boolean;
}

/** Asks git rather than the members, since a worker that has been removed still has its branch and its files. */
export async function takeInventory(ctx: Context, team: Team): Promise<Inventory> {
  return { ...(await listBranches(ctx, team, team.name)), worktrees: await listFolders(ctx, team) };
}

export async function renameBranches(ctx: Context, team: Team, from: string): Promise<void> {
  const { workers, saved } = await listBranches(ctx, team, from);
  for (const { branch } of [...workers, ...saved])
    await git(team.repo, [...NO_HOOKS, 'branch', '--move', branch, team.name + branch.slice(from.length)]);
  // A clone in which this fails keeps its work all the same, and `publishBranch` then follows its HEAD.
  for (const { path, branch, linked } of await listFolders(ctx, team)) {
    if (linked || branch === null) continue;
    const args = [...NO_HOOKS, 'branch', '--move', from + branch.slice(team.name.length), branch];
    await enter(ctx, team, path)
      .then((place) => git(place, args))
      .catch(() => {});
  }
}

/** The team's branches, as they are named for a team called `name`. */
async function listBranches(ctx: Context, team: Team, name: string): Promise<Omit<Inventory, 'worktrees'>> {
  const members = await ctx.db
    .selectFrom('agents')
    .select('name')
    .where('team', '=', team.name)
    .where('slot', '>', 0)
    .orderBy('slot')
    .execute();
  const own = inheritedBy(team)?.branches ?? members.map((member) => member.name);
  const names = own.map((each) => name + each.slice(team.name.length));
  const refs = await readRefs(team.repo, ['refs/heads']);
  const tips = [...refs].map(([ref, { commit }]): Branch => ({ branch: ref.slice('refs/heads/'.length), commit }));
  return {
    workers: names.flatMap((each) => tips.filter(({ branch }) => branch === each)),
    saved: tips.filter(({ branch }) => names.includes(/^(.+?)-unfinished-\d+(-|$)/.exec(branch)?.[1] ?? '')),
  };
}

/** The team's clones and linked worktrees on this machine. A linked one is listed even if its folder is gone. */
export async function listFolders(ctx: Context, team: Team): Promise<WorkerFolder[]> {
  const named = join(folderOf(ctx.home, team), 'worktrees');
  const real = existsSync(named) ? realpathSync(named) : named;
  const linked = (await listCheckouts(team.repo)).filter(({ path }) => isInside(real, path));
  // Whatever else is in another tool's folder is not drover's.
  const entries = existsSync(real) && !inheritedBy(team) ? readdirSync(real, { withFileTypes: true }) : [];
  const clones = entries
    .filter((entry) => entry.isDirectory() && !linked.some(({ path }) => basename(path) === entry.name))
    .map(({ name }) => ({ path: join(named, name), branch: `${team.name}-${name}`, linked: false }));
  return [...linked.map((each) => ({ ...each, linked: true })), ...clones];
}

/** One clone that git cannot read holds up no other, and is never deleted. */
export async function publishAll(ctx: Context, team: Team, since?: number): Promise<void> {
  for (const { path, branch, linked } of await listFolders(ctx, team)) {
    if (linked || branch === null || (since !== undefined && !hasMoved(path, since))) continue;
    await enter(ctx, team, path)
      .then((place) => publishBranch(team, place, branch))
      .catch((error: unknown) => {
        const text = `the branch ${branch} may lack commits that are in ${path}: ${oneLine(messageOf(error), 200)}`;
        return record(ctx.db, aboutTeam(team), { event: 'not-published', text });
      });
  }
}

/** Only the time of the reflog is read, which is safe wherever a worker's link may lead. */
export function hasMoved(clone: string, since: number): boolean {
  return orNull(() => statSync(join(clone, '.git/logs/HEAD')).mtimeMs >= since) ?? false;
}

export async function listUncommitted(ctx: Context, team: Team): Promise<{ path: string; files: string[] }[]> {
  const found: { path: string; files: string[] }[] = [];
  for (const { path } of (await listFolders(ctx, team)).filter((folder) => existsSync(folder.path))) {
    const files = await enter(ctx, team, path)
      .then((place) => uncommittedFiles(place))
      .catch((error: unknown) => [`(unknown, since ${oneLine(messageOf(error), 200)})`]);
    if (files.length > 0) found.push({ path, files });
  }
  return found;
}

/** The owner's checkout first, then every linked worktree, even one whose folder is gone. */
export async function listCheckouts(repo: string): Promise<(Checkout & { head: string; locked: boolean })[]> {
  const records = (await git(repo, ['worktree', 'list', '--porcelain', '-z'])).split('\0\0').filter(Boolean);
  return records.map((record) => {
    const lines = record.split('\0');
    const field = (start: string): string | null =>
      lines.find((line) => line.startsWith(start))?.slice(start.length) ?? null;
    const [path, head] = [field('worktree ') ?? '', field('HEAD ') ?? ''];
    return { path, head, branch: field('branch refs/heads/'), locked: field('locked') !== null };
  });
}
