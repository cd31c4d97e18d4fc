import { basename, dirname, join } from 'node:path';
import type { Context } from '../agents/context.ts';
import { buildPolicy } from '../agents/sandbox/policy.ts';
import type { Environment } from '../providers/provider.ts';
import type { Team } from '../store/schema.ts';
import { removeFolder } from '../system/files.ts';
import { agentDir } from '../system/home.ts';
import { type Enclosure, enclose } from '../system/sandbox/enclose.ts';
import { environmentName, teamEnvironment } from './environment.ts';

/**
 * The sandbox for whatever drover itself runs in the clone at `root`: set-up, verify, and git too, since the clone's
 * config and hooks are a worker's. Null for a team that has no sandbox. Use it for one operation, and do not keep it.
 */
export async function encloseWorkspace(
  ctx: Context,
  team: Team,
  root: string,
  cache: 'agents' | 'verify' = 'agents',
  env: Environment = teamEnvironment(ctx.home, team.name),
): Promise<Enclosure | null> {
  const { permissions, grants } = team.settings.member;
  if (permissions !== 'sandbox') return null;
  const workplace = { kind: 'clone', root, repo: team.repo } as const;
  return enclose(await buildPolicy(ctx, { workplace, grants, env, temp: tempOf(ctx, team, root), cache }));
}

/** Removes the temporary folder of those runs. */
export function removeTemp(ctx: Context, team: Team, root: string): void {
  removeFolder(tempOf(ctx, team, root));
}

function tempOf({ home }: Context, team: Team, root: string): string {
  return join(agentDir(home, environmentName(team.name)), 'tmp', `${basename(dirname(root))}-${basename(root)}`);
}
