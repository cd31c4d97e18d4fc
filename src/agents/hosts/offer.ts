import { realpathSync } from 'node:fs';
import { homedir, hostname, userInfo } from 'node:os';
import { join, resolve, sep } from 'node:path';
import { version } from '../../../package.json';
import { findAgent, listAgents, ownWorkspace } from '../../store/agents.ts';
import type { Agent, Offer } from '../../store/schema.ts';
import { findProgram } from '../../system/environment.ts';
import { DroverError } from '../../system/errors.ts';
import { isDirectory } from '../../system/files.ts';
import { git, remoteOf } from '../../system/git.ts';
import { availableMemoryMb } from '../../system/memory.ts';
import type { Context } from '../context.ts';
import { callerEnvironment } from '../launch/environment.ts';
import { isLive, resolveSpawn, type SpawnRequest } from '../lifecycle/spawn.ts';
import type { RemoteSpawn } from './verbs.ts';

const HOW_TO_OFFER = 'A host lists what it offers under `host` in its own config file.';

/** What this host's config lets other hosts start here. */
export async function readOffer(ctx: Context): Promise<Offer> {
  const { providers, maxAgents = null, ssh = `${userInfo().username}@${hostname()}` } = ctx.config.host;
  const isInstalled = (name: string): boolean => {
    const program = ctx.providers.get(name)?.program;
    return program === null || (program !== undefined && findProgram(program) !== null);
  };
  const repositories = await Promise.all(
    offeredFolders(ctx).map(async (path) => ({ path, address: await addressOf(path) })),
  );
  const programs = providers.filter(isInstalled);
  return { repositories, programs, freeMemoryMb: availableMemoryMb(), maxAgents, ssh, version };
}

function offeredFolders({ config }: Context): string[] {
  const paths = config.host.repositories.map((path) => resolve(path.replace(/^~(?=\/)/, homedir())));
  return paths.filter(isDirectory).map((path) => realpathSync(path));
}

/** `folder` has no symbolic link in it. */
function isOffered(ctx: Context, folder: string): boolean {
  return offeredFolders(ctx).some((path) => `${folder}${sep}`.startsWith(`${path}${sep}`));
}

/** Refuses what this host does not offer, whatever the asker believed. */
export async function checkOffered(ctx: Context, folder: string, providers: string[], count: number): Promise<void> {
  const { providers: offered, maxAgents = Number.POSITIVE_INFINITY } = ctx.config.host;
  const refuse = (why: string): DroverError => new DroverError('refused', why, HOW_TO_OFFER);
  const unoffered = providers.find((name) => !offered.includes(name));
  if (unoffered) throw refuse(`the provider ${unoffered} is not offered. These are: ${offered.join(', ') || 'none'}.`);
  if (!isOffered(ctx, folder)) throw notOffered(ctx, folder);
  const running = countRunning(await listAgents(ctx.db, { host: ctx.home.host }));
  if (running + count > maxAgents) throw refuse(`it takes ${maxAgents} agents at most, and has ${running}.`);
}

function notOffered(ctx: Context, what: string): DroverError {
  const offered = offeredFolders(ctx).join(', ') || 'none';
  return new DroverError('refused', `${what} is not in an offered repository. These are: ${offered}.`, HOW_TO_OFFER);
}

export function countRunning(agents: readonly Agent[]): number {
  return agents.filter(({ wanted, state }) => wanted === 'running' && state !== 'lost').length;
}

/** What tells that two clones are of one repository. Null for a folder with no remote. */
export async function addressOf(folder: string): Promise<string | null> {
  const remote = await remoteOf(folder).catch(() => null);
  return remote && plainAddress(await git(folder, ['remote', 'get-url', '--', remote]));
}

/** The same for ssh and https, and without the user, the password or the port. */
export function plainAddress(url: string): string {
  const [, host, path] = /^[\w+]+:\/\/(?:.*@)?(\[.*\]|[^/:]*)(?::\d*)?([^?]*)/.exec(url) ??
    /^(?:[^/]*@)?([^/:]+):(.*)$/.exec(url) ?? [url, '', url];
  return `${host?.toLowerCase()}/${path?.replace(/^\/+|(\/?\.git)?\/*$/g, '')}`;
}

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
  await checkOffered(ctx, ownWorkspace(wanted)?.repo ?? wanted.spec.cwd, [wanted.provider], 1);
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
