import { basename, dirname } from 'node:path';
import type { Context } from '../../../agents/context.ts';
import { cacheDir, prepareCache } from '../../../agents/sandbox/caches.ts';
import { buildPolicy } from '../../../agents/sandbox/policy.ts';
import type { Environment } from '../../../providers/provider.ts';
import type { Team } from '../../../store/schema.ts';
import { copyFolder, isDirectory, removeFolder } from '../../../system/files.ts';
import { workspaceEnvironment } from '../../../system/own-code/environment.ts';
import { layerOf } from '../../../system/own-code/paths.ts';
import { type Enclosure, enclose, type Policy } from '../../../system/sandbox/enclose.ts';
import { privatePath, teamEnvironment } from '../layout.ts';

/** Whose caches a run uses. */
export type User = 'agents' | 'verify';

/** A workspace's top folder, the folder in it that commands run in, and what they get beside the team's environment. */
export interface RunPlace {
  root: string;
  cwd: string;
  user: User;
  env: Environment;
}

/**
 * The sandbox for whatever drover itself runs in the clone at `root`: set-up, verify, and git too, since the clone's
 * config and hooks are a worker's. Null for a team that has no sandbox. Use it for one operation, and do not keep it.
 */
export async function encloseWorkspace(ctx: Context, team: Team, root: string, user: User): Promise<Enclosure | null> {
  const policy = await policyFor(ctx, team, { root, user, env: teamEnvironment(ctx.home, team.name) });
  return policy && enclose(policy);
}

/** As `encloseWorkspace`, for the project's commands, which get the workspace's environment with or without a sandbox. */
export async function encloseCommand(ctx: Context, team: Team, place: RunPlace): Promise<Omit<Enclosure, 'mounts'>> {
  const owners = { ...teamEnvironment(ctx.home, team.name), ...place.env };
  // Working the policy out runs git, which must not be looked for on a PATH that a worker can write to.
  const policy = await policyFor(ctx, team, { ...place, env: owners });
  const env = workspaceEnvironment({ root: place.root, repo: team.repo }, policy?.env ?? owners);
  return policy ? enclose({ ...policy, env }) : { prefix: () => [], env };
}

/** Gives the clone at `root` a copy of verify's caches, so that nothing it writes to one reaches another run. */
export async function copyCaches(ctx: Context, team: Team, root: string): Promise<void> {
  if (team.settings.member.permissions !== 'sandbox') return;
  const caches = cacheDir(ctx.home, team.repo, 'verify');
  prepareCache(caches, teamEnvironment(ctx.home, team.name));
  await copyFolder(caches, cacheCopyOf(ctx, team, root));
}

/** Removes the temporary folder and caches of those runs, and the workspace's own environments. */
export async function removeTemp(ctx: Context, team: Team, root: string): Promise<void> {
  await removeFolder(tempOf(ctx, team, root));
  await removeFolder(cacheCopyOf(ctx, team, root));
  await removeFolder(layerOf(root));
}

async function policyFor(ctx: Context, team: Team, { root, user, env }: Omit<RunPlace, 'cwd'>): Promise<Policy | null> {
  const { permissions, grants } = team.settings.member;
  if (permissions !== 'sandbox') return null;
  const workplace = { kind: 'clone', root, repo: team.repo } as const;
  const cacheCopy = [cacheCopyOf(ctx, team, root)].find(isDirectory);
  return buildPolicy(ctx, { workplace, grants, env, temp: tempOf(ctx, team, root), cache: user, cacheCopy });
}

export function tempOf({ home }: Context, team: Team, root: string): string {
  return privatePath(home, team.name, 'tmp', `${basename(dirname(root))}-${basename(root)}`);
}

function cacheCopyOf(ctx: Context, team: Team, root: string): string {
  return `${tempOf(ctx, team, root)}.cache`;
}
