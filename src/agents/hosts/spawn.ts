import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { findAgent } from '../../store/agents.ts';
import { isDirectory } from '../../system/files.ts';
import { git } from '../../system/git.ts';
import type { Context } from '../context.ts';
import { callerEnvironment } from '../launch/environment.ts';
import { isLive, resolveSpawn, type SpawnRequest } from '../lifecycle/spawn.ts';
import { addressOf, checkOffered, isOffered, notOffered, readOffer } from './offer.ts';
import type { RemoteSpawn } from './verbs.ts';

/** The part of a request that may go to another host. */
export async function packSpawn({ name, provider, changes }: SpawnRequest): Promise<RemoteSpawn> {
  const folder = changes.cwd ?? process.cwd();
  const address = await addressOf(folder);
  const from = address === null ? null : { address, prefix: await git(folder, ['rev-parse', '--show-prefix']) };
  return { name, provider, changes, from, folder };
}

/** Another host's request as one of this host's own, if all that it needs is offered. */
export async function unpackSpawn(ctx: Context, asked: RemoteSpawn): Promise<SpawnRequest> {
  const { name, provider, changes } = asked;
  const earlier = await findAgent(ctx.db, name);
  const request = { name, provider, changes, env: callerEnvironment() };
  if (earlier && isLive(earlier)) return { ...request, changes: {} };
  const cwd = changes.cwd === undefined && earlier ? earlier.spec.cwd : await findFolder(ctx, asked);
  const placed = { ...request, changes: { ...changes, cwd } };
  const wanted = await resolveSpawn(ctx, placed, earlier);
  await checkOffered(ctx, wanted.spec.cwd, [wanted.provider], 1);
  return placed;
}

/** The folder that was named, if it is offered here; else the asker's folder in this host's clone. */
async function findFolder(ctx: Context, { changes, from, folder }: RemoteSpawn): Promise<string> {
  const cwd = changes.cwd ?? (from ? undefined : folder);
  if (cwd !== undefined && isDirectory(cwd) && isOffered(ctx, realpathSync(cwd))) return cwd;
  const clone = from && (await readOffer(ctx)).repositories.find(({ address }) => address === from.address);
  if (clone) return join(clone.path, from.prefix);
  throw notOffered(ctx, cwd ?? 'the folder that you are in');
}
