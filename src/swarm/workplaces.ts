import { existsSync, realpathSync } from 'node:fs';
import { join, sep } from 'node:path';
import type { Context } from '../agents/context.ts';
import type { Team } from '../store/schema.ts';
import { git } from '../system/git.ts';
import { fetchCommits, fetchSaved } from './hosts/exchange.ts';
import { folderOf } from './layout.ts';

export interface Branch {
  branch: string;
  commit: string;
}

export interface Checkout {
  path: string;
  head: string;
  /** Null on a detached HEAD. */
  branch: string | null;
}

/** What a team has in git. */
export interface Workplaces {
  workers: Branch[];
  /** The branches that unfinished work was saved on. */
  saved: Branch[];
  worktrees: Checkout[];
}

/** Asks git rather than the members, since a worker that has been removed still has its branch and its files. */
export async function findWorkplaces(ctx: Context, team: Team): Promise<Workplaces> {
  if (team.settings.isolation === 'shared') return { workers: [], saved: [], worktrees: [] };
  await fetchCommits(ctx, team, team.accepted);
  await fetchSaved(ctx, team);
  const members = await ctx.db
    .selectFrom('agents')
    .select('name')
    .where('team', '=', team.name)
    .where('slot', '>', 0)
    .orderBy('slot')
    .execute();
  const names = team.settings.takenOver?.branches ?? members.map(({ name }) => name);
  const tips = await branchTips(team.repo);
  const own = join(folderOf(ctx.home, team), 'worktrees');
  const inside = `${existsSync(own) ? realpathSync(own) : own}${sep}`;
  return {
    workers: names.flatMap((name) => tips.filter(({ branch }) => branch === name)),
    saved: tips.filter(({ branch }) => names.includes(/^(.+)-unfinished-\d+$/.exec(branch)?.[1] ?? '')),
    worktrees: (await listCheckouts(team.repo)).filter(({ path }) => path.startsWith(inside)),
  };
}

/** The person's checkout first, then every linked worktree, even one whose folder is gone. */
export async function listCheckouts(repo: string): Promise<Checkout[]> {
  const records = (await git(repo, ['worktree', 'list', '--porcelain', '-z'])).split('\0\0').filter(Boolean);
  return records.map((record) => {
    const lines = record.split('\0');
    const field = (start: string): string | null =>
      lines.find((line) => line.startsWith(start))?.slice(start.length) ?? null;
    return { path: field('worktree ') ?? '', head: field('HEAD ') ?? '', branch: field('branch refs/heads/') };
  });
}

async function branchTips(repo: string): Promise<Branch[]> {
  const listing = await git(repo, ['for-each-ref', '--format=%(objectname) %(refname:lstrip=2)', 'refs/heads']);
  return listing.split('\n').flatMap((line) => {
    const [commit, branch] = line.split(' ');
    return commit && branch ? { branch, commit } : [];
  });
}
